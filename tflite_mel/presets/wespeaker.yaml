# WeSpeaker's speaker embeddings
# use: Speech and speakers
version: 2
sample_rate: 16000
stages:
  - waveform: {gain: 32768}
  - frames: {length: 400, hop: 160, remove_mean: true, preemphasis: 0.97}
  - window: {kind: hamming, periodic: false}
  - fourier: {n_fft: 512, power: 2}
  - mel: {bands: 80, fmin: 20, fmax: 8000, scale: htk, triangles: mel, norm: peak}
  - log: {floor: 1.1920928955078125e-07}
  - per_clip: {divide: false}
