# A mel spectrogram in dB, stretched from 0 to 1: [256, frames]
version: 2
sample_rate: 22050
stages:
  - frames: {length: 4096, hop: 512, padding: center}
  - window
  - fourier: {n_fft: 4096}
  - mel: {bands: 256, fmax: 8000}
  - db: {top_db: 80}
  - stretch
  - output: {bands_first: true}
