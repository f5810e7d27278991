"""The sine and the cosine."""

import numpy as np
from pydantic import Field

from tflite_mel.ir import trigonometry
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Sine(Stage, kind="sine"):
    """The sine of each value, which is in radians."""

    cosine: bool = Field(default=False, description="Take the cosine in its place.")

    takes = ANY_VALUES
    examples = [{}, {"cosine": True}]

    def build(self, x: Signal) -> Signal:
        return trigonometry.cos(x) if self.cosine else trigonometry.sin(x)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array((np.cos if self.cosine else np.sin)(np.asarray(x)))
