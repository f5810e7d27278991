# A spectrogram in dB without its highest bin, from -1 to 1: [256, 128]
version: 2
sample_rate: 22050
stages:
  - frames: {length: 512, hop: 128, padding: center}
  - window
  - fourier: {n_fft: 512, power: 1}
  - db: {multiplier: 20, floor: 1.0e-5, reference: max, top_db: 80}
  - bands: {stop: -1}
  - length: {frames: 128}
  - scale: {factor: 0.025, shift: 1}
  - output: {bands_first: true}
