# NVIDIA NeMo's speech recognisers with 80 bands
# use: Speech and speakers
# full: nemo-input
version: 1
sample_rate: 16000
waveform: {preemphasis: 0.97}
frames: {length: 400, hop: 160, padding: center, framed_by: n_fft, drop_last: true}
window: {kind: hann, periodic: false}
spectrum: {n_fft: 512, power: 2}
mel: {bands: 80, fmin: 0, fmax: 8000}
compression: {kind: log, offset: 5.960464477539063e-08}
normalization: {kind: per_clip, ddof: 1, epsilon: 1.0e-5}
