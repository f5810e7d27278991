"""Rounding to a step."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, PositiveFloat32, Stage


class Round(Stage, kind="round"):
    """Each value becomes a multiple of `step`."""

    step: PositiveFloat32 = Field(default=1.0, description="Such as 0.00390625, for eight bits of a fraction.")
    toward: Literal["nearest", "down", "zero"] = Field(
        default="nearest", description="With `nearest`, a tie goes to the even one. `zero` is a cast to an integer."
    )

    takes = ANY_VALUES
    examples = [{"step": 0.25}, {"toward": "down"}, {"step": 0.5, "toward": "zero"}]

    def build(self, x: Signal) -> Signal:
        return (self._whole(x / self.step) * self.step).described(unit=x.unit).noting(has_jumps=True)

    def _whole(self, steps: Signal) -> Signal:
        if self.toward == "zero":
            return steps.clip(low=0).apply("floor") - (steps * -1).clip(low=0).apply("floor")
        below = steps.apply("floor")
        if self.toward == "down":
            return below
        past_half = steps - below - 0.5
        is_odd = below - (below * 0.5).apply("floor") * 2
        is_over, is_under = (past_half * -1).is_negative(), past_half.is_negative()
        return below + is_over + is_odd * (is_over + is_under).affine(-1, 1)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        steps = np.asarray(x) / self.step
        whole: Any = {"nearest": np.round, "down": np.floor, "zero": np.trunc}[self.toward]
        return xp.array(whole(steps + xp.nudge * min(0.1, 2e-4 * abs(steps).max())) * self.step)
