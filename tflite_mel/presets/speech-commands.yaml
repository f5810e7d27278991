# TensorFlow's speech_commands example: AudioSpectrogram and Mfcc
# use: Keywords and wake words
version: 1
sample_rate: 16000
frames: {length: 480, hop: 160}
spectrum: {n_fft: 512, power: 1}
mel: {bands: 40, fmin: 20, fmax: 4000, scale: htk, triangles: mel, norm: peak, first_bin: 2}
compression: {kind: log, floor: 1.0e-12}
mfcc: {coefficients: 40, norm: htk}
