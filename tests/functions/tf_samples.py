"""The samples that need TensorFlow or Keras. Importing this adds them to those of samples.py."""

import functools

import keras
import tensorflow as tf

from tests.functions.samples import RATE, refused, sample

MEL = keras.layers.MelSpectrogram(512, 160, num_mel_bins=24, ref_power=2.0)
NARROW = keras.Sequential(
    [keras.layers.MelSpectrogram(256, 100, 201, "hamming", num_mel_bins=20, mag_exp=1, power_to_db=False)]
)
DENSE = keras.layers.Dense(3)


@sample()
def keras_layer(y):
    return MEL(y)


@sample()
def keras_model(y):
    return tf.math.log(NARROW(y[None])[0] + 1e-3)


@refused
def unknown_to_keras(y):
    return DENSE(MEL(y)[:, :5])  # cannot be converted


@sample("waveform frames window fourier mel log mfcc output")
@tf.function
def tf_signal(waveform):
    waveform = waveform[:16000]
    waveform = tf.concat([tf.cast(waveform, tf.float32), tf.zeros([16000] - tf.shape(waveform))], 0)
    window = functools.partial(tf.signal.hamming_window, periodic=False)
    magnitude = tf.abs(tf.signal.stft(waveform, 480, 160, window_fn=window))
    bank = tf.signal.linear_to_mel_weight_matrix(30, magnitude.shape[-1], RATE, 80.0, 7600.0)
    bands = tf.tensordot(magnitude, bank, 1)
    bands.set_shape(magnitude.shape[:-1].concatenate(bank.shape[-1:]))
    return tf.expand_dims(tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(bands + 1e-6))[..., :13], -1)


@sample()
def tf_picture(waveform):
    x = tf.math.pow(tf.abs(tf.signal.stft(tf.convert_to_tensor(waveform), 256, 128, pad_end=True)), 0.5)
    first = x
    x -= tf.reduce_mean(x, 1, keepdims=True)
    x = tf.constant(0.5) * x / (tf.math.reduce_std(first) + 1e-6)
    return tf.image.grayscale_to_rgb(tf.image.resize(tf.transpose(x)[..., tf.newaxis], (32, 40))).numpy()


@sample("frames window fourier pool log output")
def tf_audio_op(y):
    power = tf.raw_ops.AudioSpectrogram(
        input=tf.reshape(y, [-1, 1]), window_size=320, stride=160, magnitude_squared=True
    )
    pooled = tf.nn.pool(tf.expand_dims(power, -1), [1, 6], "AVG", strides=[1, 6], padding="SAME")
    return tf.math.log(tf.squeeze(pooled, 0) + 1e-6)


@sample("waveform frames window fourier mel log mfcc output", takes_path=True)
def file_by_tensorflow(name):
    decoded = tf.audio.decode_wav(tf.io.read_file(name), desired_samples=RATE)
    tf.debugging.assert_equal(decoded.sample_rate, RATE)
    mono = tf.reduce_mean(decoded.audio, 1, keepdims=True)
    power = tf.raw_ops.AudioSpectrogram(input=mono, window_size=640, stride=320, magnitude_squared=True)
    return tf.reshape(
        tf.raw_ops.Mfcc(spectrogram=power, sample_rate=decoded.sample_rate, dct_coefficient_count=10), [-1]
    )


@refused
def unknown_to_tensorflow(y):
    return tf.math.cumprod(tf.abs(tf.signal.stft(y, 256, 128)))  # cannot be converted
