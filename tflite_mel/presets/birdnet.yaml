# BirdNET 2.4, on 3 s
# use: Sounds and wildlife
version: 2
sample_rate: 48000
stages:
  - waveform: {samples: 144000}
  - stretch: {low: -1, high: 1, epsilon: 1.0e-6}
  # The model squares each band, and raises it to a learned power. These exponents are twice those.
  - branches:
      join: bands
      paths:
        - - frames: {length: 2048, hop: 278}
          - window: {kind: hann}
          - fourier_parts: {n_fft: 2048, parts: real}
          - mel: {bands: 96, fmin: 0, fmax: 3000, scale: htk, triangles: mel, norm: peak}
          - abs
          - power: {exponent: 0.45904818}
          - bands: {step: -1}
        - - frames: {length: 1024, hop: 280}
          - window: {kind: hann}
          - fourier_parts: {n_fft: 1024, parts: real}
          - mel: {bands: 96, fmin: 500, fmax: 15000, scale: htk, triangles: mel, norm: peak}
          - abs
          - power: {exponent: 0.3810546}
          - bands: {step: -1}
  - output: {channels: 2, bands_first: true}
