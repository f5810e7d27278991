# CMSIS-DSP's arm_mfcc_f32, with the sizes of its own example
# use: Libraries' defaults
version: 2
sample_rate: 16000
stages:
  # CMSIS-DSP takes one frame a call, and leaves the hop to its caller.
  - frames: {length: 256, hop: 256}
  - window: {kind: hamming}
  - fourier: {n_fft: 256, power: 1}
  - mel: {bands: 20, fmin: 64, fmax: 8000, scale: htk, triangles: mel, norm: peak}
  - log: {offset: 1.0e-6}
  - mfcc: {coefficients: 13, norm: htk}
