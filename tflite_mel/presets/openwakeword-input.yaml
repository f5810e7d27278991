# openwakeword, scaled for the embedding model. It streams
# use: Keywords and wake words
version: 1
sample_rate: 16000
waveform: {gain: 32768}
frames: {length: 400, hop: 160, framed_by: n_fft}
spectrum: {n_fft: 512, power: 2}
mel: {bands: 32, fmin: 60, fmax: 3800}
compression: {kind: db, floor: 1.0e-10}
# x / 10 + 2
normalization: {kind: standard, mean: -20, std: 10}
