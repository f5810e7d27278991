# PaSST and EfficientAT audio tagging
# use: Sounds and wildlife
version: 1
sample_rate: 32000
waveform: {preemphasis: 0.97, preemphasis_start: dropped}
frames: {length: 800, hop: 320, padding: center, pad_mode: reflect, framed_by: n_fft}
window: {kind: hann, periodic: false}
spectrum: {n_fft: 1024, power: 2}
# The published models end at 15000 Hz. PaSST's class, left to its defaults, ends at 15500.
mel: {bands: 128, fmin: 0, fmax: 15000, scale: htk, triangles: mel, norm: peak}
compression: {kind: log, offset: 1.0e-5}
normalization: {kind: standard, mean: -4.5, std: 5}
output: {bands_first: true}
