# Onsets and Frames, as Magenta's real-time model has it
# use: Music
version: 2
sample_rate: 16000
stages:
  - frames: {length: 2048, hop: 512}
  - window: {kind: hann}
  - fourier: {n_fft: 2048, power: 1}
  - mel: {bands: 229, fmin: 30, fmax: 8000, scale: htk, triangles: mel, norm: peak}
  - log: {offset: 0.001}
