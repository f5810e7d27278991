# Google's Gemma 3n
# use: Speech and speakers
version: 2
sample_rate: 16000
stages:
  - multiple: {of: 128}
  # Frames are counted as if they had 513 samples.
  - frames: {length: 512, hop: 160, padding: [0, -1], preemphasis: 0.97}
  - window: {kind: hann}
  - fourier: {n_fft: 1024, power: 1}
  - mel: {bands: 128, fmin: 125, fmax: 7600, scale: htk, triangles: hz, norm: peak}
  - log: {floor: 1.0e-5}
