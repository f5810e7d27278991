"""A factor and a shift."""

import numpy as np
from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, PerBand, Stage


class ScaleAndShift(Stage, kind="scale"):
    """`x * factor + shift`"""

    factor: PerBand = Field(default=1.0, description="One number, or one for each band.")
    shift: PerBand = Field(default=0.0, description="Likewise.")

    takes = ANY_VALUES
    examples = [{"factor": 0.1, "shift": 2}, {"factor": -3}]

    def build(self, x: Signal) -> Signal:
        self.check_per_band(x)
        factor, shift = np.array(self.factor), np.array(self.shift)
        scale = x.scale.after_affine(factor, shift) if x.scale and np.all(factor > 0) else None
        return x.affine(factor, shift).described(scale=scale, unit=f"scaled {x.unit.removeprefix('scaled ')}")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return x * np.array(self.factor) + np.array(self.shift)
