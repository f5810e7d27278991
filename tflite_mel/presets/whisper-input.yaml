# whisper, padded or cut to the model's 30 s
# use: Speech and speakers
version: 2
sample_rate: 16000
stages:
  - waveform: {samples: 480000}
  - frames: {length: 400, hop: 160, padding: center, pad_mode: reflect, drop_last: true}
  - window: {kind: hann}
  - fourier: {n_fft: 400, power: 2}
  - mel: {bands: 80, fmin: 0, fmax: 8000}
  # Whisper's log10, floor at max - 8 and (x + 4) / 4, in decibels.
  - db: {floor: 1.0e-10, top_db: 80}
  - standard: {mean: -40, std: 40}
  - output: {bands_first: true}
