# icefall's Zipformer recognisers, as sherpa-onnx runs them
# use: Speech and speakers
version: 2
sample_rate: 16000
stages:
  - frames: {length: 400, hop: 160, padding: midpoints, pad_mode: symmetric, remove_mean: true, preemphasis: 0.97}
  - window: {kind: povey, periodic: false}
  - fourier: {n_fft: 512, power: 2}
  - mel: {bands: 80, fmin: 20, fmax: 7600, scale: htk, triangles: mel, norm: peak}
  - log: {floor: 1.1920928955078125e-07}
