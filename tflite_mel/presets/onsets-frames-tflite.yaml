# Onsets and Frames, as Magenta's real-time model has it
# use: Music
version: 1
sample_rate: 16000
frames: {length: 2048, hop: 512}
spectrum: {n_fft: 2048, power: 1}
mel: {bands: 229, fmin: 30, fmax: 8000, scale: htk, triangles: mel, norm: peak}
compression: {kind: log, offset: 0.001}
