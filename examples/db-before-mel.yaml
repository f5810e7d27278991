# Decibels scaled to [0, 1] first and the mel matrix last, as some TensorFlow pipelines have it.
# Convert it with: tflite-mel convert examples/db-before-mel.yaml -o mel.tflite
version: 2
sample_rate: 16000
stages:
  - waveform: {samples: 32000}                       # pad or trim to two seconds
  - frames: {length: 1024, hop: 256, padding: end}   # tf.signal.stft(pad_end=True)
  - window: {kind: hann}
  - fourier: {n_fft: 1024, power: 1}
  - db:
      multiplier: 20
      floor: 1.0e-5
      reference: 316.22776601683796   # 50 dB, as a magnitude
      unit_range: [-100, 0]           # these decibels become 0 and 1, and the rest is clipped
  # tf.signal.linear_to_mel_weight_matrix
  - mel: {bands: 80, fmin: 125, fmax: 7600, scale: htk, triangles: mel, norm: peak}
