# Magenta's Onsets and Frames piano transcription
# use: Music
version: 2
sample_rate: 16000
stages:
  - frames: {length: 2048, hop: 512, padding: center, pad_mode: reflect}
  - window: {kind: hann}
  - fourier: {n_fft: 2048, power: 2}
  - mel: {bands: 229, fmin: 30, fmax: 8000, scale: htk, triangles: hz, norm: area}
  - db: {floor: 1.0e-10, top_db: 80}
