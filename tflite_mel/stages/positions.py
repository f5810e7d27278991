"""Where each step lies in the clip."""

import numpy as np

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Positions(Stage, kind="positions"):
    """The index of each sample or frame, from 0, in the place of its values. It needs the whole clip."""

    takes = ANY_VALUES
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        return x.positions().described(content="bands" if x.node.shape else "samples")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(np.arange(len(x)).reshape(-1, *[1] * (x.ndim - 1)))
