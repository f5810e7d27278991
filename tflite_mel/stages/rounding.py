"""Rounding to a step."""

import numpy as np
from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, PositiveFloat32, Stage


class Round(Stage, kind="round"):
    """The nearest multiple of `step`. A tie goes to the even one, as in NumPy."""

    step: PositiveFloat32 = Field(default=1.0, description="Such as 0.00390625, for eight bits of a fraction.")

    takes = ANY_VALUES
    examples = [{"step": 0.25}]

    def build(self, x: Signal) -> Signal:
        steps = x / self.step
        below = steps.apply("floor")
        past_half = steps - below - 0.5
        is_odd = below - (below * 0.5).apply("floor") * 2
        is_over, is_under = (past_half * -1).is_negative(), past_half.is_negative()
        rounded = below + is_over + is_odd * (is_over + is_under).affine(-1, 1)
        return (rounded * self.step).described(unit=x.unit).noting(has_jumps=True)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        steps = np.asarray(x) / self.step
        return xp.array(np.round(steps + xp.nudge * min(0.1, 2e-4 * abs(steps).max())) * self.step)
