# nemo, with the bands first
# use: Speech and speakers
version: 2
sample_rate: 16000
stages:
  - waveform: {preemphasis: 0.97}
  - frames: {length: 400, hop: 160, padding: center, drop_last: true, span: 512}
  - window: {kind: hann, periodic: false}
  - fourier: {n_fft: 512, power: 2}
  - mel: {bands: 80, fmin: 0, fmax: 8000}
  - log: {offset: 5.960464477539063e-08}
  - per_clip: {ddof: 1, epsilon: 1.0e-5}
  - output: {bands_first: true}
