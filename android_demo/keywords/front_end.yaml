# What the digit classifier hears. The recordings are at 8 kHz, and resamplers differ above 3,600 Hz.
version: 2
sample_rate: 8000
stages:
  - frames: {length: 256, hop: 160}
  - window: {kind: hann, periodic: true}
  - fourier: {n_fft: 256, power: 1}
  - mel: {bands: 32, fmin: 100.0, fmax: 3600.0, scale: htk, triangles: mel, norm: peak}
  - log: {offset: 0.001}
  - standard: {mean: -2.5, std: 2.5}
