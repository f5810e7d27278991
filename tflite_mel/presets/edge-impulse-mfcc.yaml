# Edge Impulse's MFCC block, version 4
# use: Keywords and wake words
version: 2
sample_rate: 16000
stages:
  # 32 mel bands, and then the spectrum's sum. A frame has 320 samples, of which the FFT takes the first 256.
  # The gain is 32768 / sqrt(256), since the power is divided by the FFT's size.
  - branches:
      join: bands
      paths:
        # The first band is the DC bin alone, which often cancels to nearly nothing. The sums of the samples and of
        # their differences are exact for 16-bit audio, so the pre-emphasis of 0.98 is applied after them.
        - - branches:
              join: sum
              paths:
                - - waveform: {preemphasis: 1, preemphasis_start: last_sample}
                  - frames: {length: 256, hop: 320, padding: [0, -64]}
                  - pool: {function: sum}
                  - scale: {factor: 2007.04}
                - - frames: {length: 256, hop: 320, padding: [0, -64]}
                  - pool: {function: sum}
                  - scale: {factor: 40.96}
          - power: {exponent: 2}
        - - waveform: {gain: 2048, preemphasis: 0.98, preemphasis_start: last_sample}
          - frames: {length: 256, hop: 320, padding: [0, -64]}
          - fourier: {n_fft: 256, power: 2}
          - branches:
              join: bands
              paths:
                - - mel: {bands: 32, scale: htk, triangles: bins, norm: peak, keep_peaks: true}
                  - bands: {start: 1}
                - - pool: {function: sum}
  - log: {floor: 1.0e-10}
  # The log of the spectrum's sum takes the place of the first coefficient.
  - branches:
      join: bands
      paths:
        - - bands: {start: 32}
        - - bands: {stop: 32}
          - mfcc: {coefficients: 13}
          - bands: {start: 1}
  - sliding_norm: {frames: 101, edges: symmetric, divide: true, epsilon: 1.0e-10}
  - output: {flatten: true}
