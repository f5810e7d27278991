# A mel spectrogram in dB under its peak, cut or padded to five seconds: [128, 216, 1]
version: 2
sample_rate: 22050
stages:
  - frames: {length: 2048, hop: 512, padding: center}
  - window
  - fourier: {n_fft: 2048}
  - mel: {bands: 128, fmax: 8000}
  - db: {reference: max, top_db: 80}
  - length: {frames: 216}
  - output: {bands_first: true, channel_axis: true}
