# python_speech_features' mfcc, on 16-bit values
# use: Libraries' defaults
version: 2
sample_rate: 16000
stages:
  # 32768 / sqrt(512), since the power is divided by the FFT's size.
  - waveform: {gain: 1448.1546878700492, preemphasis: 0.97}
  - frames: {length: 400, hop: 160, padding: [0, 159]}
  - fourier: {n_fft: 512, power: 2}
  # The log of the spectrum's sum takes the place of the first coefficient.
  - branches:
      join: bands
      paths:
        - - pool: {function: sum}
          - log: {floor: 2.220446049250313e-16}
        - - mel: {bands: 26, scale: htk, triangles: bins, norm: peak}
          - log: {floor: 2.220446049250313e-16}
          - mfcc: {coefficients: 13, lifter: 22, lifter_start: 0}
          - bands: {start: 1}
