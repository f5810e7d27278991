# The HiFi-GAN vocoder
# use: Speech synthesis
# full: hifigan-input
version: 1
sample_rate: 22050
frames: {length: 1024, hop: 256, padding: [384, 384], pad_mode: reflect}
spectrum: {n_fft: 1024, power: 1, offset: 1.0e-9}
mel: {bands: 80, fmin: 0, fmax: 8000}
compression: {kind: log, floor: 1.0e-5}
