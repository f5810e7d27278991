# SpeechBrain's Fbank with its default 40 bands
# use: Libraries' defaults
version: 2
sample_rate: 16000
stages:
  - frames: {length: 400, hop: 160, padding: center}
  - window: {kind: hamming}
  - fourier: {n_fft: 400, power: 2}
  - mel: {bands: 40, fmin: 0, fmax: 8000, scale: htk, triangles: symmetric, norm: peak}
  - db: {floor: 1.0e-10, top_db: 80}
