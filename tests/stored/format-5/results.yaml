version: 2
sample_rate: 16000
channels: 2
file_rate: own
stages:
- recall: {label: channel_1}
- frames: {length: 128, hop: 64, padding: center}
- fourier: {n_fft: 128}
- mel: {bands: 6}
- keep: {label: mel}
- limit: {most: 40}
- output: {bands_first: true, flatten: true}
- keep: {label: start}
- recall: {label: mel}
- count: {}
- output: {flatten: true}
- keep: {label: count}
results:
- at: [mel]
  label: mel
- at: [rate]
  type: int64
  value: 16000
- at: [start]
  label: start
- at: [frames]
  label: count
  index: 0
  type: int64
