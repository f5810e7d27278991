"""The clip's length."""

import numpy as np

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Count(Stage, kind="count"):
    """The number of samples or frames, as one value. It needs the whole clip."""

    takes = ANY_VALUES
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        one = (x.take_bands(0, 1).described(content="bands") if x.node.shape else x).first()
        return one.clip(0, 0) + x.count()

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(np.full([1] * x.ndim, len(x)))
