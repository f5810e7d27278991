# Meta's SeamlessM4T
# use: Speech and speakers
version: 2
sample_rate: 16000
stages:
  - waveform: {gain: 32768}
  - frames: {length: 400, hop: 160, remove_mean: true, preemphasis: 0.97}
  - window: {kind: povey, periodic: false}
  - fourier: {n_fft: 512, power: 2}
  - mel: {bands: 80, fmin: 20, fmax: 8000, scale: htk, triangles: mel, norm: peak}
  - log: {floor: 1.1920928955078125e-07}
  - per_clip: {ddof: 1, variance_epsilon: 1.0e-7, epsilon: 1.0e-30}
  # An odd last frame is joined to one of zeros.
  - stack: {frames: 2, hop: 2, after: 1, pad_mode: zeros}
