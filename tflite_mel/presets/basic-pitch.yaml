# Spotify's Basic Pitch, on its window of 43,844 samples
# use: Music
version: 2
sample_rate: 22050
stages:
  - waveform: {samples: 43844}
  - constant_q_kernels: {hop: 256, bands: 309, fmin: 27.5, bands_per_octave: 36, pad_mode: reflect, power: 2}
  # The stretch that follows undoes any factor, so the natural logarithm serves for decibels.
  - log: {offset: 1.0e-10}
  # From 0 to 1, and then through the model's batch normalisation.
  - stretch: {low: -0.8769183, high: 1.6038227}
  - harmonics: {multiples: [0.5, 1, 2, 3, 4, 5, 6, 7], bands_per_octave: 36, bands: 264}
  - output: {channels: 8}
