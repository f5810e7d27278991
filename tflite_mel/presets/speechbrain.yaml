# SpeechBrain's Fbank with its default 40 bands
# use: Libraries' defaults
version: 1
sample_rate: 16000
frames: {length: 400, hop: 160, padding: center}
window: {kind: hamming}
spectrum: {n_fft: 400, power: 2}
mel: {bands: 40, fmin: 0, fmax: 8000, scale: htk, triangles: symmetric, norm: peak}
compression: {kind: db, floor: 1.0e-10, top_db: 80}
