"""Portable compression: log, decibels and PCEN, on [batch, frames, bands]."""

import tensorflow as tf

from tflite_mel.constants import scaling, temporal
from tflite_mel.graph import ops
from tflite_mel.spec.stages import Decibels, Log, Pcen


def compress(x: tf.Tensor, stage: Log | Decibels | Pcen) -> tf.Tensor:
    if isinstance(stage, Pcen):
        first = tf.reshape(x[:, :1], [-1, 1, x.shape[2]])
        # The minimum is zeros of the right shape. The converter folds `0 * first` to a wrong one.
        start = first if stage.initial == "first_frame" else tf.minimum(first, 0) + stage.initial
        return pcen(x, smooth(start, stage.smoothing * x, stage.smoothing), stage)
    if isinstance(stage, Decibels):
        return _decibels(x, stage)
    x = ops.affine(x, shift=stage.offset)
    return ops.affine(tf.math.log(tf.maximum(x, stage.floor) if stage.floor else x), scaling.log_factor(stage))


def _decibels(x: tf.Tensor, stage: Decibels) -> tf.Tensor:
    x = ops.affine(tf.math.log(tf.maximum(x, stage.floor)), scaling.log_factor(stage), -scaling.reference_level(stage))
    if stage.reference == "max":
        x -= _strongest(x)
    if stage.top_db:
        x = tf.maximum(x, -stage.top_db if stage.reference == "max" else _strongest(x) - stage.top_db)
    if stage.unit_range:
        low, high = stage.unit_range
        x = tf.clip_by_value(ops.affine(x, 1 / (high - low), -low / (high - low)), 0, 1)
    return x


def _strongest(x: tf.Tensor) -> tf.Tensor:
    return tf.reduce_max(x, [1, 2], keepdims=True)


def smooth(start: tf.Tensor, drive: tf.Tensor, smoothing: float) -> tf.Tensor:
    """`m[t] = (1 - smoothing) * m[t - 1] + drive[t]`, from `m[-1] = start`.

    There is no loop op. Each round doubles the number of past frames that a frame has summed.
    """
    total = ops.concat([start, drive], 1)
    memory = temporal.smoothing_memory(smoothing)
    summed = 1
    while summed < min(memory, total.shape[1] or memory):
        total += (1 - smoothing) ** summed * ops.delay(total, summed)
        summed *= 2
    return total[:, 1:]


def pcen(x: tf.Tensor, smoothed: tf.Tensor, stage: Pcen) -> tf.Tensor:
    def power(base: tf.Tensor, exponent: float) -> tf.Tensor:
        # TFLite Micro has no POW.
        base = tf.maximum(base, 1e-37)
        return tf.sqrt(base) if exponent == 0.5 else tf.exp(exponent * tf.math.log(base))

    gained = x * power(smoothed + stage.epsilon, -stage.gain)
    if not stage.bias:
        return power(gained, stage.power)
    # (1 + u) ** p - 1 loses a small u to rounding, and a quiet clip has nothing else. There its series is exact.
    u, p = gained * (1 / stage.bias), stage.power
    small = tf.minimum(u, 0.01)
    series = small * (p + small * (p * (p - 1) / 2 + small * (p * (p - 1) * (p - 2) / 6)))
    share = tf.minimum(tf.nn.relu(u - 0.005) * 200, 1)
    return (series + share * (power(u + 1, p) - 1 - series)) * stage.bias**p
