"""The logarithm of one more."""

import math

import numpy as np
from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import (
    PositiveFloat32,
    Stage,
)


class Log1p(Stage, kind="log1p"):
    """`ln(1 + factor * x)`. Unlike `log` with an offset of 1, it keeps the precision of very small values."""

    factor: PositiveFloat32 = Field(default=1.0, description="What each value is multiplied by first.")

    takes = ("bins", "bands")
    examples = [{}, {"factor": 1e4}]

    def build(self, x: Signal) -> Signal:
        if x.scale and x.scale.is_logarithmic:
            self.check_linear(x)
        small = (x * self.factor).clip(-0.01, 0.01)
        series = small * (1 + small * small.affine(1 / 3, -1 / 2))
        logs = (x * self.factor).log(offset=1, floor=1e-37)
        # The series is exact where adding 1 would round the value away.
        share = (small.apply("abs") - 0.005).affine(200).clip(0, 1)
        return (series + share * (logs - series)).described(unit=f"log {x.unit}")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        scaled = np.asarray(x) * self.factor
        return xp.array(np.where(scaled > -1, np.log1p(np.where(scaled > -1, scaled, 0)), math.log(1e-37)))
