# Onsets and Frames with a constant-Q spectrum
# use: Music
version: 1
sample_rate: 16000
# Magenta pins librosa 0.7.2, whose cqt pads each octave by reflection.
frames: {hop: 512, padding: center, pad_mode: reflect}
spectrum: {kind: constant_q, bands: 229, fmin: 30, bands_per_octave: 36, power: 1}
# power_to_db, although the spectrum is a magnitude.
compression: {kind: db, multiplier: 10, floor: 1.0e-10, top_db: 80}
