version: 1
sample_rate: 8000
frames:
  length: 64
  hop: 32
  padding: center
  pad_mode: reflect
  framed_by: n_fft
  drop_last: false
  remove_mean: false
  preemphasis: 0.0
window:
  kind: hann
  periodic: true
spectrum:
  kind: fourier
  n_fft: 64
  power: 2
  offset: 0.0
mel:
  bands: 8
  fmin: 0.0
  scale: slaney
  triangles: hz
  norm: area
compression:
  kind: log
  offset: 0.001
  before_mel: false
