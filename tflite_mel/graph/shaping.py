"""Portable stages after compression, on [batch, frames, bands]."""

import numpy as np
import tensorflow as tf

from tflite_mel.constants import scaling, temporal
from tflite_mel.graph import ops
from tflite_mel.slicing import pad_edges
from tflite_mel.spec.stages import Deltas, Length, MinMax, Output, PerClip, Standard


def append_deltas(x: tf.Tensor, stage: Deltas) -> tf.Tensor:
    parts = [x]
    for order in range(1, stage.order + 1):
        taps = temporal.delta_taps(stage, order)
        reach = len(taps) // 2
        if stage.method == "savgol":
            # The polynomial fitted at an edge has one value of this derivative, so the edge repeats it.
            parts.append(pad_edges(_filter_time(x, taps), reach, reach, "edge", ops=ops))
        else:
            source = parts[-1] if stage.method == "repeated" else x
            parts.append(_filter_time(pad_edges(source, reach, reach, "edge", ops=ops), taps))
    return ops.concat(parts)


def _filter_time(x: tf.Tensor, taps: np.ndarray) -> tf.Tensor:
    bands = x.shape[2]
    kernel = ops.constant(np.tile(taps[:, None, None, None], (1, 1, bands, 1)))
    return ops.per_clip(tf.nn.depthwise_conv2d(ops.per_clip(x, x, 1, bands), kernel, [1, 1, 1, 1], "VALID"), x, bands)


def normalize(x: tf.Tensor, stage: Standard | MinMax | PerClip) -> tf.Tensor:
    if isinstance(stage, PerClip):
        return _normalize_per_clip(x, stage)
    centre, spread = scaling.centre_and_spread(stage)
    x = ops.affine(x, 1 / spread, -centre / spread)
    return tf.clip_by_value(x, 0, 1) if isinstance(stage, MinMax) and stage.clip else x


def _normalize_per_clip(x: tf.Tensor, stage: PerClip) -> tf.Tensor:
    axes, values_per_frame = ([1], 1) if stage.per_band else ([1, 2], x.shape[2])
    # A steady band must come to exactly zero, or the division by epsilon would blow its rounding error up.
    x -= x[:, :1] if stage.per_band else x[:, :1, :1]
    x -= tf.reduce_mean(x, axes, keepdims=True)
    if not stage.divide:
        return x
    variance = tf.reduce_mean(tf.square(x), axes, keepdims=True)
    if stage.ddof:
        count = tf.cast(ops.size(x, 1), tf.float32) * values_per_frame
        variance *= count / (count - stage.ddof)
    return x / (ops.smooth_root(variance) + stage.epsilon)


def fit_length(x: tf.Tensor, stage: Length) -> tf.Tensor:
    return ops.affine(ops.fit_time(ops.affine(x, shift=-stage.pad_value), stage.frames), shift=stage.pad_value)


def lay_out(x: tf.Tensor, stage: Output) -> tf.Tensor:
    if stage.bands_first:
        x = tf.linalg.matrix_transpose(x)
    return tf.expand_dims(x, -1) if stage.channel_axis else x
