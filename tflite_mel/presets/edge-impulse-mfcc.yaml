# Edge Impulse's MFCC block, version 4
# use: Keywords and wake words
version: 2
sample_rate: 16000
stages:
  # 32768 / sqrt(256), since the power is divided by the FFT's size.
  - waveform: {gain: 2048, preemphasis: 0.98, preemphasis_start: last_sample}
  # A frame has 320 samples, of which the FFT takes the first 256.
  - frames: {length: 256, hop: 320, padding: [0, -64]}
  - fourier: {n_fft: 256, power: 2}
  # The log of the spectrum's sum takes the place of the first coefficient.
  - branches:
      join: bands
      paths:
        - - pool: {function: sum}
          - log: {floor: 1.0e-10}
        - - mel: {bands: 32, scale: htk, triangles: bins, norm: peak, keep_peaks: true}
          - log: {floor: 1.0e-10}
          - mfcc: {coefficients: 13}
          - bands: {start: 1}
  - sliding_norm: {frames: 101, centred: true, edges: symmetric, divide: true, epsilon: 1.0e-10}
  - output: {flatten: true}
