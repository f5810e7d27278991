# Google's YAMNet sound classifier
# use: Sounds and wildlife
# full: yamnet-input
version: 1
sample_rate: 16000
frames: {length: 400, hop: 160}
spectrum: {n_fft: 512, power: 1}
mel: {bands: 64, fmin: 125, fmax: 7500, scale: htk, triangles: mel, norm: peak}
compression: {kind: log, offset: 0.001}
