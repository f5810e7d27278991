# Onsets and Frames with a constant-Q spectrum
# use: Music
version: 2
sample_rate: 16000
stages:
  # Magenta pins librosa 0.7.2, whose cqt pads each octave by reflection.
  - constant_q: {bands: 229, fmin: 30, bands_per_octave: 36, power: 1, hop: 512, pad_mode: reflect}
  # power_to_db, although the spectrum is a magnitude.
  - db: {multiplier: 10, floor: 1.0e-10, top_db: 80}
