# PaSST and EfficientAT audio tagging
# use: Sounds and wildlife
version: 2
sample_rate: 32000
stages:
  - waveform: {preemphasis: 0.97, preemphasis_start: dropped}
  - frames: {length: 800, hop: 320, padding: center, pad_mode: reflect, span: 1024}
  - window: {kind: hann, periodic: false}
  - fourier: {n_fft: 1024, power: 2}
  # The published models end at 15000 Hz. PaSST's class, left to its defaults, ends at 15500.
  - mel: {bands: 128, fmin: 0, fmax: 15000, scale: htk, triangles: mel, norm: peak}
  - log: {offset: 1.0e-5}
  - standard: {mean: -4.5, std: 5}
  - output: {bands_first: true}
