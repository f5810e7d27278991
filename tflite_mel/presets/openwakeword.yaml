# openWakeWord's melspectrogram model
# use: Keywords and wake words
# full: openwakeword-input
version: 2
sample_rate: 16000
stages:
  - waveform: {gain: 32768}
  - frames: {length: 400, hop: 160, span: 512}
  - window: {kind: hann}
  - fourier: {n_fft: 512, power: 2}
  - mel: {bands: 32, fmin: 60, fmax: 3800}
  - db: {floor: 1.0e-10, top_db: 80}
