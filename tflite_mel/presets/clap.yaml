# LAION CLAP. For fused checkpoints, set mel.scale=htk and mel.norm=peak
# use: Sounds and wildlife
# full: clap-input
version: 2
sample_rate: 48000
stages:
  - frames: {length: 1024, hop: 480, padding: center, pad_mode: reflect}
  - window: {kind: hann}
  - fourier: {n_fft: 1024, power: 2}
  - mel: {bands: 64, fmin: 50, fmax: 14000}
  - db: {floor: 1.0e-10}
