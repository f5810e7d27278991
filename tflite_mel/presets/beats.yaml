# Microsoft's BEATs audio tagging
# use: Sounds and wildlife
version: 2
sample_rate: 16000
stages:
  - waveform: {gain: 32768}
  - frames: {length: 400, hop: 160, remove_mean: true, preemphasis: 0.97}
  - window: {kind: povey, periodic: false}
  - fourier: {n_fft: 512, power: 2}
  - mel: {bands: 128, fmin: 20, fmax: 8000, scale: htk, triangles: mel, norm: peak}
  - log: {floor: 1.1920928955078125e-07}
  # BEATs divides by twice the deviation, which is 6.55582.
  - standard: {mean: 15.41663, std: 13.11164}
