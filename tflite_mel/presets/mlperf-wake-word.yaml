# MLPerf Tiny streaming wake word
# use: Keywords and wake words
version: 2
sample_rate: 16000
stages:
  # 1 / sqrt(1024), since the power is divided by the frame's length.
  - waveform: {gain: 0.03125, preemphasis: 0.96875}
  - frames: {length: 1024, hop: 512}
  - window: {kind: hamming, periodic: false}
  - fourier: {n_fft: 1024, power: 2}
  - mel: {bands: 40, fmin: 0, fmax: 8000, scale: htk, triangles: mel, norm: peak}
  - db: {floor: 1.0e-10, unit_range: [-52, 12]}
  - output: {new_axes: [1]}
