# microWakeWord and ESPHome, bit for bit as pymicro-features
# use: Keywords and wake words
version: 2
sample_rate: 16000
stages:
  - microfrontend: {length: 480, hop: 160, bands: 40, pcan: true, table_precision: float32}
