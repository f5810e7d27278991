# The Audio Spectrogram Transformer, with AudioSet's statistics
# use: Sounds and wildlife
version: 1
sample_rate: 16000
frames: {length: 400, hop: 160, remove_mean: true, preemphasis: 0.97}
window: {kind: hann, periodic: false}
spectrum: {n_fft: 512, power: 2}
mel: {bands: 128, fmin: 20, fmax: 8000, scale: htk, triangles: mel, norm: peak}
compression: {kind: log, floor: 1.1920928955078125e-07}
length: {frames: 1024, before_normalization: true}
# AST divides by twice the deviation, which is 4.5689974.
normalization: {kind: standard, mean: -4.2677393, std: 9.1379948}
