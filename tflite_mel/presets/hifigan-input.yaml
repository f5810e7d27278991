# hifigan, with the bands first
# use: Speech synthesis
version: 2
sample_rate: 22050
stages:
  - frames: {length: 1024, hop: 256, padding: [384, 384], pad_mode: reflect}
  - window: {kind: hann}
  - fourier: {n_fft: 1024, power: 1, offset: 1.0e-9}
  - mel: {bands: 80, fmin: 0, fmax: 8000}
  - log: {floor: 1.0e-5}
  - output: {bands_first: true}
