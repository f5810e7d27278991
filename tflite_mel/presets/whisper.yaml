# OpenAI Whisper up to large-v2
# use: Speech and speakers
# full: whisper-input
version: 1
sample_rate: 16000
frames: {length: 400, hop: 160, padding: center, pad_mode: reflect, drop_last: true}
spectrum: {n_fft: 400, power: 2}
mel: {bands: 80, fmin: 0, fmax: 8000}
# Whisper's log10, floor at max - 8 and (x + 4) / 4, in decibels.
compression: {kind: db, floor: 1.0e-10, top_db: 80}
normalization: {kind: standard, mean: -40, std: 40}
output: {bands_first: true}
