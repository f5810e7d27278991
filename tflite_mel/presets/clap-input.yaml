# clap, repeated or cut to the model's 10 s
# use: Sounds and wildlife
version: 2
sample_rate: 48000
stages:
  - waveform: {samples: 480000, repeat: whole}
  - frames: {length: 1024, hop: 480, padding: center, pad_mode: reflect}
  - window: {kind: hann}
  - fourier: {n_fft: 1024, power: 2}
  - mel: {bands: 64, fmin: 50, fmax: 14000}
  - db: {floor: 1.0e-10}
  - output: {new_axes: [0]}
