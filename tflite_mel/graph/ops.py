"""Small steps, written so that they convert to ops that every runtime runs fast.

A length may be unknown. Slices then count from the end and reshapes use -1, because XNNPACK
drops a whole graph in which one size is computed from data.
"""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tflite_mel.slicing import MAX_JOINED

_RUN = 128


def constant(values: ArrayLike) -> tf.Tensor:
    return tf.constant(np.ascontiguousarray(values, np.float32).reshape(np.shape(values)))


def size(x: tf.Tensor, axis: int) -> int | tf.Tensor:
    return tf.shape(x)[axis] if x.shape[axis] is None else x.shape[axis]


def per_clip(x: tf.Tensor, like: tf.Tensor, *trailing: int) -> tf.Tensor:
    """Reshapes to [batch, -1, *trailing], with the batch size of `like`."""
    if x is like and x.shape[1:].is_fully_defined():
        # This keeps the length known when the batch size is not.
        return tf.reshape(x, [-1, math.prod(x.shape[1:]) // math.prod(trailing), *trailing])
    return tf.reshape(x, [size(like, 0), -1, *trailing])


def concat(parts: Sequence[tf.Tensor], axis: int = -1) -> tf.Tensor:
    if len(parts) > MAX_JOINED:
        return concat([concat(parts[i : i + MAX_JOINED], axis) for i in range(0, len(parts), MAX_JOINED)], axis)
    return tf.concat(parts, axis) if len(parts) > 1 else parts[0]


def affine(x: tf.Tensor, scale: ArrayLike = 1.0, shift: ArrayLike = 0.0) -> tf.Tensor:
    """`x * scale + shift`, with no op for a part that does nothing."""
    if np.any(np.not_equal(scale, 1)):
        x = x * constant(scale)
    return x + constant(shift) if np.any(shift) else x


def long_matmul(x: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    """`x @ matrix` in short runs. A kernel adds terms one by one, and over a long run float32's rounding piles up."""
    runs = [slice(start, min(start + _RUN, len(matrix))) for start in range(0, len(matrix), _RUN)]
    products = [x[:, run] @ constant(matrix[run]) for run in runs]
    while len(products) > 1:
        products = [sum(products[i + 1 : i + 2], products[i]) for i in range(0, len(products), 2)]
    return products[0]


def smooth_root(x: tf.Tensor) -> tf.Tensor:
    """A square root that is zero at zero, but has a finite slope there. A true one would make gradients NaN."""
    return x * tf.math.rsqrt(x + 1e-24)


def pad_time(x: tf.Tensor, before: int, after: int) -> tf.Tensor:
    """Adds zeros along axis 1."""
    if not before and not after:
        return x
    # LiteRT's GPU backend refuses PAD at rank 2, and pads the wrong axis at rank 3.
    # The CPU kernel is slow unless the last axis is long.
    trailing = x.shape[2:]
    width = math.prod(trailing)
    flat = tf.reshape(x, [size(x, 0), 1, 1, -1] if x.shape[1] is None else [-1, 1, 1, x.shape[1] * width])
    padded = tf.pad(flat, [[0, 0], [0, 0], [0, 0], [before * width, after * width]])
    if x.shape[1] is None:
        return per_clip(padded, x, *trailing)
    return tf.reshape(padded, [-1, before + x.shape[1] + after, *trailing])


def reverse_time(x: tf.Tensor) -> tf.Tensor:
    return tf.reverse(x, [1])


def delay(x: tf.Tensor, steps: int) -> tf.Tensor:
    """Shifts along axis 1, with zeros coming in."""
    return pad_time(x, steps, 0)[:, :-steps]


def fit_time(x: tf.Tensor, length: int) -> tf.Tensor:
    """Pads axis 1 with zeros, or trims it, to this length."""
    padded = pad_time(x, 0, max(0, length - (x.shape[1] or 0)))
    return tf.reshape(padded[:, :length], [size(x, 0), length, *x.shape[2:]])


def trim_like(x: tf.Tensor, like: tf.Tensor, factor: int = 1) -> tf.Tensor:
    """Trims axis 1 to `factor` times that of `like`. The other axes must agree."""
    if like.shape[1] is not None:
        return x[:, : like.shape[1] * factor]
    # SHAPE, MUL and STRIDED_SLICE are the ops that both interpreters work out when they allocate.
    others = x.shape.rank - 2
    trimmed = tf.strided_slice(x, [0] * x.shape.rank, tf.shape(like) * [1, factor, *[1] * others])
    return per_clip(trimmed, x, *x.shape[2:])
