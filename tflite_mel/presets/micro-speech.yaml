# TFLite Micro's micro_speech, bit for bit as its audio_preprocessor_int8.tflite
# use: Keywords and wake words
version: 2
sample_rate: 16000
stages:
  - microfrontend:
      length: 480
      hop: 320
      bands: 40
      pcan: true
      weights: truncated
      peak_search: restarts
      classifier_input: codes
