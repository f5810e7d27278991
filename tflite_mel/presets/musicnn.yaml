# MusiCNN music tagging, in Essentia's patches of 3 s
# use: Music
version: 2
sample_rate: 16000
stages:
  # log10(1 + 10000 x) of the power.
  - waveform: {gain: 100}
  - frames: {length: 512, hop: 256, padding: [256, 511]}
  - window: {kind: hann, periodic: false}
  - fourier: {n_fft: 512, power: 2}
  - mel: {bands: 96, fmin: 0, fmax: 8000}
  - log: {offset: 1, base: 10}
  - patches: {frames: 187, hop: 93}
