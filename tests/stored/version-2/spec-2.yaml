version: 2
sample_rate: 16000
stages:
  - waveform: {preemphasis: 0.97, preemphasis_start: extrapolated}
  - frames: {length: 64, hop: 32, padding: center, pad_mode: reflect}
  - window
  - fourier: {n_fft: 64}
  - mel: {bands: 8}
  - log: {offset: 0.001}
  - deltas: {order: 1, width: 5}
  - mfcc: {coefficients: 6}
  - patches: {frames: 3, hop: 2}
