# tacotron2, with the bands first
# use: Speech synthesis
version: 1
sample_rate: 22050
frames: {length: 1024, hop: 256, padding: center, pad_mode: reflect}
spectrum: {n_fft: 1024, power: 1}
mel: {bands: 80, fmin: 0, fmax: 8000}
compression: {kind: log, floor: 1.0e-5}
output: {bands_first: true}
