# The magnitude of scipy.signal.stft with nperseg=255, noverlap=124 and nfft=256: [129, frames]
version: 2
sample_rate: 16000
stages:
  # SciPy adds half a window at each end, and then fills the last hop.
  - frames: {length: 255, hop: 131, padding: [127, 257]}
  - window
  - fourier: {n_fft: 256, power: 1}
  # It divides by the window's sum, 127.5.
  - scale: {factor: 0.00784313725490196}
  - output: {bands_first: true}
