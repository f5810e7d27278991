"""Portable stages before the spectrum. The gain is not among them: it is folded into the window."""

import tensorflow as tf

from tflite_mel.graph import ops
from tflite_mel.spec.stages import STANDARD_EPSILON, Frames, Waveform


def condition(signal: tf.Tensor, stage: Waveform) -> tuple[tf.Tensor, tf.Tensor | None]:
    """Gives the signal, [batch, samples], and the factor that normalises it, [batch, 1, 1].

    The factor is applied after the transform. Here it would round every sample, and pre-emphasis would bare that noise.
    """
    factor = None
    if stage.samples:
        signal = ops.fit_time(signal, stage.samples)
    if stage.normalize == "standard":
        signal -= tf.reduce_mean(signal, 1, keepdims=True)
        factor = tf.math.rsqrt(tf.reduce_mean(tf.square(signal), 1, keepdims=True) + STANDARD_EPSILON)
    elif stage.normalize:
        peak = tf.reduce_max(tf.abs(signal) if stage.normalize == "peak" else signal, 1, keepdims=True)
        # A peak of zero becomes one, so that silence stays silence.
        factor = 1 / (peak + (1 - tf.minimum(tf.abs(peak) * 1e30, 1)))
    if stage.preemphasis:
        emphasised = emphasise(signal, ops.delay(signal, 1), stage.preemphasis)
        if stage.extrapolates:
            emphasised = ops.concat([3 * signal[:, :1] - signal[:, 1:2], emphasised[:, 1:]])
        signal = emphasised
    return signal, factor if factor is None else tf.reshape(factor, [-1, 1, 1])


def remove_mean(frames: tf.Tensor, stage: Frames) -> tf.Tensor:
    """[rows, length] in and out."""
    return frames - tf.reduce_mean(frames, 1, keepdims=True) if stage.remove_mean else frames


def emphasise(x: tf.Tensor, previous: tf.Tensor, coefficient: float, centred: tf.Tensor | None = None) -> tf.Tensor:
    """`x - coefficient * previous`, or the same of `centred`, which is `x` less its mean.

    The difference of neighbours is exact in float32, so this form leaves no rounding noise at the level of
    the low frequencies that it removes.
    """
    return coefficient * (x - previous) + (1 - coefficient) * (x if centred is None else centred)


def prepare_frames(frames: tf.Tensor, stage: Frames) -> tf.Tensor:
    """Mean removal, and pre-emphasis in which the first sample is its own predecessor."""
    centred = remove_mean(frames, stage)
    if not stage.preemphasis:
        return centred
    return emphasise(frames, ops.concat([frames[:, :1], frames[:, :-1]]), stage.preemphasis, centred)
