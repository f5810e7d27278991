# Google's VGGish audio embedding
# use: Sounds and wildlife
# full: vggish-input
version: 2
sample_rate: 16000
stages:
  - frames: {length: 400, hop: 160}
  - window: {kind: hann}
  - fourier: {n_fft: 512, power: 1}
  - mel: {bands: 64, fmin: 125, fmax: 7500, scale: htk, triangles: mel, norm: peak}
  - log: {offset: 0.01}
