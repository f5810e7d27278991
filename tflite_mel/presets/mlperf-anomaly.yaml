# MLPerf Tiny anomaly detection, on a clip of 8 s or more
# use: Sounds and wildlife
version: 2
sample_rate: 16000
stages:
  # MLPerf pins librosa 0.6, which pads by reflection.
  - frames: {length: 1024, hop: 512, padding: center, pad_mode: reflect}
  - window: {kind: hann}
  - fourier: {n_fft: 1024, power: 2}
  - mel: {bands: 128}
  # Decibels with an offset: the base is 10 ** 0.1.
  - log: {offset: 2.220446049250313e-16, base: 1.2589254117941673}
  - frame_range: {start: 50, stop: 250}
  - stack: {frames: 5, hop: 1}
