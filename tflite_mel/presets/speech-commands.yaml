# TensorFlow's speech_commands example: AudioSpectrogram and Mfcc
# use: Keywords and wake words
version: 2
sample_rate: 16000
stages:
  - frames: {length: 480, hop: 160}
  - window: {kind: hann}
  - fourier: {n_fft: 512, power: 1}
  - mel: {bands: 40, fmin: 20, fmax: 4000, scale: htk, triangles: mel, norm: peak, first_bin: 2}
  - log: {floor: 1.0e-12}
  - mfcc: {coefficients: 40, norm: htk}
