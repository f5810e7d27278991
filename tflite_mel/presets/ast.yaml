# The Audio Spectrogram Transformer, with AudioSet's statistics
# use: Sounds and wildlife
version: 2
sample_rate: 16000
stages:
  - frames: {length: 400, hop: 160, remove_mean: true, preemphasis: 0.97}
  - window: {kind: hann, periodic: false}
  - fourier: {n_fft: 512, power: 2}
  - mel: {bands: 128, fmin: 20, fmax: 8000, scale: htk, triangles: mel, norm: peak}
  - log: {floor: 1.1920928955078125e-07}
  - length: {frames: 1024}
  # AST divides by twice the deviation, which is 4.5689974.
  - standard: {mean: -4.2677393, std: 9.1379948}
