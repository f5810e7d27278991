version: 2
sample_rate: 16000
stages:
- multiple: {of: 300, least: 500}
- frames: {length: 32, hop: 32}
- window: {}
- fourier: {n_fft: 32}
- branches: {paths: [[{mel: {bands: 3}}], [{pool: {size: 6, padding: same}}]]}
- log: {offset: 0.001}
- output: {bands_first: true, channels: 2}
