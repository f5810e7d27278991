# One second of TensorFlow's AudioSpectrogram, with each six bins averaged: [99, 43, 1]
version: 2
sample_rate: 16000
stages:
  - waveform: {samples: 16000, normalize: centre}
  - waveform: {normalize: peak}
  - frames: {length: 320, hop: 160}
  - window
  - fourier: {n_fft: 512}
  - pool: {size: 6, padding: same}
  - log: {offset: 1.0e-6, base: 10}
  - output: {channel_axis: true}
