# The means of librosa's MFCCs, chroma, mel bands, contrast, tonnetz, centroid, RMS and zero-crossing rate: [196]
version: 2
sample_rate: 22050
stages:
  - branches:
      paths:
        - - frames: {length: 2048, hop: 512, padding: center}
          - window
          - fourier: {n_fft: 2048, power: 1}
          - branches:
              paths:
                - [{power: {exponent: 2}}, {mel: {bands: 128}}, {db: {top_db: 80}}, {mfcc: {coefficients: 40}}]
                - [chroma]
                - [{power: {exponent: 2}}, {mel: {bands: 128}}]
                - [contrast]
                - [chroma, tonnetz]
                - [centroid]
        - - frames: {length: 2048, hop: 512, padding: center}
          - rms
        - - frames: {length: 2048, hop: 512, padding: center, pad_mode: edge}
          - zero_crossings
  - mean
  - output: {flatten: true}
