# speechpy 2.4's mfcc, on 16-bit values
# use: Libraries' defaults
version: 2
sample_rate: 16000
stages:
  # 32768 / sqrt(512), since the power is divided by the FFT's size.
  - waveform: {gain: 1448.1546878700492}
  - frames: {length: 320, hop: 160, drop_last: true}
  - fourier: {n_fft: 512, power: 2}
  # The log of the spectrum's sum takes the place of the first coefficient.
  - branches:
      join: bands
      paths:
        - - pool: {function: sum}
          - log: {floor: 2.220446049250313e-16}
        - - mel: {bands: 40, fmin: 300, fmax: 7999.999, scale: htk, triangles: bins, norm: peak,
                  snap_size: 258, keep_peaks: true}
          - log: {floor: 2.220446049250313e-16}
          - mfcc: {coefficients: 13}
          - bands: {start: 1}
