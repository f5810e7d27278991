# vggish, in patches of 0.96 s
# use: Sounds and wildlife
version: 2
sample_rate: 16000
stages:
  - frames: {length: 400, hop: 160}
  - window: {kind: hann}
  - fourier: {n_fft: 512, power: 1}
  - mel: {bands: 64, fmin: 125, fmax: 7500, scale: htk, triangles: mel, norm: peak}
  - log: {offset: 0.01}
  - patches: {frames: 96, hop: 96}
