# Arm's ML-KWS DS-CNN keyword spotter, as it is trained
# use: Keywords and wake words
version: 2
sample_rate: 16000
stages:
  - frames: {length: 640, hop: 320}
  - window: {kind: hann}
  - fourier: {n_fft: 1024, power: 1}
  - mel: {bands: 40, fmin: 20, fmax: 4000, scale: htk, triangles: mel, norm: peak}
  - log: {floor: 1.0e-12}
  - mfcc: {coefficients: 10, norm: htk}
