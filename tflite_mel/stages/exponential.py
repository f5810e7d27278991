"""The exponential."""

import numpy as np

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Exponential(Stage, kind="exp"):
    """`e ** x`, which undoes a natural `log`."""

    takes = ANY_VALUES
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        return x.apply("exp")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(np.exp(np.asarray(x)))
