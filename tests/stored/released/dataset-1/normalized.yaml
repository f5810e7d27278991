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
normalization:
  kind: standard
  mean: [-1.7495418259730706, -3.3022717971068163, -4.15358460866488, -4.708379332835857,
    -6.574848670225877, -6.435424217810998, -5.99610370856065, -6.854346348689153]
  std: [0.9661134186757502, 1.0911739174088626, 0.9341132558221714, 0.7576333560526326,
    0.3044582820137628, 0.2930960392376431, 0.45569452958723616, 0.04099678524180919]
