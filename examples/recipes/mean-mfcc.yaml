# librosa's 40 MFCCs, averaged over time: [40]
version: 2
sample_rate: 22050
stages:
  - frames: {length: 2048, hop: 512, padding: center}
  - window
  - fourier: {n_fft: 2048}
  - mel: {bands: 128}
  - db: {top_db: 80}
  - mfcc: {coefficients: 40}
  - mean
  - output: {flatten: true}
