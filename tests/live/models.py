"""Small classifiers for streams, each with the same arithmetic in NumPy."""

import functools
from pathlib import Path

import numpy as np
import pymicro_wakeword
import pyopen_wakeword
import tensorflow as tf

from tests.support import converted_by_tensorflow

OPEN_WAKE_WORD = Path(pyopen_wakeword.__file__).parent / "models"
MICRO_WAKE_WORD = Path(pymicro_wakeword.__file__).parent / "models"


def weights(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32) / np.sqrt(shape[0], dtype=np.float32)


def projected(x, outputs):
    """Every value has a weight of its own, so a window that is shifted or scrambled gives another result."""
    return np.ravel(x) @ weights(np.size(x), outputs)


@functools.cache
def projection(shape, outputs):
    matrix = weights(int(np.prod([size or 1 for size in shape])), outputs)
    return converted_by_tensorflow(lambda x: tf.reshape(x, [1, -1]) @ matrix, [shape])


def leaky_sums(rows):
    total, sums = np.full(rows.shape[1], 5.0), []
    for row in rows:
        sums.append(total := 0.9 * total + row)
    return np.array(sums)


@functools.cache
def leaky_sum(shape, outputs):
    """`leaky_sums` of `projected`, with the sum in a resource variable that does not start at zero."""
    owner, matrix = tf.Module(), weights(int(np.prod(shape)), outputs)
    owner.total = tf.Variable(tf.fill([1, outputs], 5.0))

    @tf.function(input_signature=[tf.TensorSpec(shape)])
    def step(x):
        owner.total.assign(0.9 * owner.total + tf.reshape(x, [1, -1]) @ matrix)
        return owner.total * 1.0

    return tf.lite.TFLiteConverter.from_concrete_functions([step.get_concrete_function()], owner).convert()


def sliding(steps, length, hop, axis=0):
    return [steps.take(range(at, at + length), axis) for at in range(0, steps.shape[axis] - length + 1, hop)]
