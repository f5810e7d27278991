"""Sums from the start of the clip."""

import numpy as np

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class RunningSum(Stage, kind="running_sum"):
    """The sum of each sample or frame and all before it, as `np.cumsum` gives it. It needs the whole clip."""

    takes = ANY_VALUES
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        return x.running_sum()

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(np.cumsum(np.asarray(x), 0))
