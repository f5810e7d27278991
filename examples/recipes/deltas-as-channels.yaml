# 39 MFCCs, their slopes and the slopes of those, as channels: [39, frames, 3]
version: 2
sample_rate: 22050
stages:
  - frames: {length: 2048, hop: 512, padding: center}
  - window
  - fourier: {n_fft: 2048}
  - mel: {bands: 128}
  - db: {top_db: 80}
  - mfcc: {coefficients: 40}
  - bands: {start: 1}
  - deltas
  - output: {bands_first: true, channels: 3}
