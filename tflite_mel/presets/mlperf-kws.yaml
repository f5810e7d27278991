# MLPerf Tiny keyword spotting
# use: Keywords and wake words
version: 2
sample_rate: 16000
stages:
  - waveform: {normalize: signed_peak}
  - frames: {length: 480, hop: 320}
  - window: {kind: hann}
  - fourier: {n_fft: 512, power: 1}
  - mel: {bands: 40, fmin: 20, fmax: 4000, scale: htk, triangles: mel, norm: peak}
  - log: {offset: 1.0e-6}
  - mfcc: {coefficients: 10, norm: htk}
