# PANNs (CNN14) audio tagging
# use: Sounds and wildlife
version: 2
sample_rate: 32000
stages:
  - frames: {length: 1024, hop: 320, padding: center, pad_mode: reflect}
  - window: {kind: hann}
  - fourier: {n_fft: 1024, power: 2}
  - mel: {bands: 64, fmin: 50, fmax: 14000}
  - db: {floor: 1.0e-10}
