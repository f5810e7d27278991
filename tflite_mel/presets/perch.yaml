# Perch 2 on 5 s, as its source has it. The released model's front end differs
# use: Sounds and wildlife
version: 2
sample_rate: 32000
stages:
  # The window is divided by its sum, which is 320.
  - waveform: {samples: 160000, gain: 0.003125}
  - frames: {length: 640, hop: 320, padding: [320, 319]}
  - window: {kind: hann}
  - fourier: {n_fft: 1024, power: 1}
  - mel: {bands: 128, fmin: 60, fmax: 16000, scale: htk, triangles: mel, norm: peak}
  - log: {floor: 0.01}
  - standard: {mean: 0, std: 10}
