# The spectrogram of TensorFlow's audio tutorial: [frames, 129, 1]
version: 2
sample_rate: 16000
stages:
  - frames: {length: 255, hop: 128}
  # At an odd length, tf.signal's periodic window is the symmetric one.
  - window: {periodic: false}
  - fourier: {n_fft: 256, power: 1}
  - output: {channel_axis: true}
