# One second as a grey picture for an image classifier: [224, 224, 3]
version: 2
sample_rate: 16000
stages:
  - waveform: {samples: 16000}
  - frames: {length: 1024, hop: 512, padding: center}
  - window
  - fourier: {n_fft: 1024}
  - mel: {bands: 128}
  - db: {reference: max, top_db: 80}
  - standard: {mean: -37.6, std: 22.1}
  - resize: {frames: 224, bands: 224}
  - copies: {count: 3}
  - output: {bands_first: true, channels: 3}
