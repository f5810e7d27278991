"""Computes the reference in full TensorFlow, with tf.signal in float64."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tflite_mel.reference.arrays import Array, Arrays


class TensorFlowArrays(Arrays):
    """Has the methods of `Arrays` in TensorFlow, which must be in eager mode."""

    name = "full TensorFlow"

    def array(self, values: np.ndarray) -> Array:
        return tf.constant(values, tf.float64)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        return tf.concat(parts, axis)

    def log(self, x: Array) -> Array:
        return tf.math.log(x)

    def maximum(self, x: Array, least: Array) -> Array:
        return tf.maximum(x, least)

    def max(self, x: Array) -> Array:
        return tf.reduce_max(x)

    def mean(self, x: Array, axis: int | None = None) -> Array:
        return tf.reduce_mean(x, axis, keepdims=axis is not None)

    def extend(self, x: Array, amount: int, mode: str) -> Array:
        if mode == "zeros":
            return tf.pad(x, [[amount, amount], *[[0, 0]] * (x.shape.rank - 1)])
        # tf.pad cannot mirror more than there is.
        return tf.gather(x, super().extend(np.arange(len(x)), amount, mode))

    def frame(self, x: Array, length: int, hop: int) -> Array:
        return tf.signal.frame(x, length, hop, axis=0)

    def correlate(self, x: Array, taps: np.ndarray) -> Array:
        columns = tf.transpose(tf.reshape(x, [len(x), -1]))
        sums = tf.nn.conv1d(columns[:, :, None], taps[:, None, None], 1, "VALID")[:, :, 0]
        return tf.reshape(tf.transpose(sums), [-1, *x.shape[1:]])

    def scan(self, step: Callable[[Array, Array], Array], x: Array, start: Array) -> Array:
        return tf.scan(step, x, start)

    def rfft(self, frames: Array, n_fft: int) -> Array:
        return tf.signal.rfft(frames, [n_fft])

    def dct(self, frames: Array) -> Array:
        return tf.signal.dct(frames)
