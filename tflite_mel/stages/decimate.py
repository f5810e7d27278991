"""Leaving samples out."""

import numpy as np
from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class Decimate(Stage, kind="decimate"):
    """Keeps one sample in so many, from the first on, as `x[::factor]` does. Later stages work at the lower rate.

    There is no filter, so high sounds fold down. `resample` has one.
    """

    factor: int = Field(ge=2, le=1024, description="Such as 3, from 48 kHz to 16 kHz.")

    takes = ("samples",)
    examples = [{"factor": 2}, {"factor": 3}]

    def build(self, x: Signal) -> Signal:
        return x.filter(np.ones(1), hop=self.factor).like(x).noting(sample_rate=x.notes["sample_rate"] / self.factor)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        xp.notes["sample_rate"] /= self.factor
        return x[:: self.factor]
