# Edge Impulse's MFE block, version 4
# use: Keywords and wake words
version: 2
sample_rate: 16000
stages:
  # 1 / sqrt(256), since the power is divided by the FFT's size.
  - waveform: {gain: 0.0625, preemphasis: 0.98, preemphasis_start: last_sample}
  # A frame has 320 samples, of which the FFT takes the first 256.
  - frames: {length: 256, hop: 160, padding: [0, -64]}
  - fourier: {n_fft: 256, power: 2}
  - mel: {bands: 40, scale: htk, triangles: bins, norm: peak, keep_peaks: true}
  - db: {floor: 1.0e-10, unit_range: [-52, 12]}
  - round: {step: 0.00390625}
  - output: {flatten: true}
