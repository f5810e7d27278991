# PANNs (CNN14) audio tagging
# use: Sounds and wildlife
version: 1
sample_rate: 32000
frames: {length: 1024, hop: 320, padding: center, pad_mode: reflect}
spectrum: {n_fft: 1024, power: 2}
mel: {bands: 64, fmin: 50, fmax: 14000}
compression: {kind: db, floor: 1.0e-10}
