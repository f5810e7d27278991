# Google's Gemma 4
# use: Speech and speakers
version: 2
sample_rate: 16000
stages:
  - branches:
      join: product
      paths:
        - - multiple: {of: 128}
          # Frames are counted as if they had 321 samples.
          - frames: {length: 320, hop: 160, padding: [160, -1]}
          - window: {kind: hann}
          - fourier: {n_fft: 512, power: 1}
          - mel: {bands: 128, fmin: 0, fmax: 8000, scale: htk, triangles: hz, norm: peak}
          - log: {offset: 0.001}
        # A mask: 1 where a frame's 321st sample is the clip's own, and 0 where it is padding.
        - - scale: {factor: 0, shift: 1}
          - multiple: {of: 128}
          - frames: {length: 1, hop: 160, padding: [-160, 0]}
