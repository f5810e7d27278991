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
    wraps_as: Literal["int8", "uint8", "int16", "uint16"] | None = Field(
        default=None, description="A number of steps that this type cannot hold wraps around, as in NumPy's cast to it."
    )

    takes = ANY_VALUES
    examples = [
        {"step": 0.25},
        {"toward": "down"},
        {"step": 0.5, "toward": "zero"},
        {"step": 0.125, "wraps_as": "uint8"},
    ]

    def build(self, x: Signal) -> Signal:
        whole = self._whole(x / self.step)
        if self.wraps_as:
            limits = np.iinfo(self.wraps_as)
            whole = whole - ((whole - limits.min) / 2**limits.bits).apply("floor") * 2**limits.bits
        return (whole * self.step).described(unit=x.unit).noting(has_jumps=True)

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
        # What is rounded may be off by as much as any float32 result: a thousandth of its range.
        steps = whole(steps + xp.nudge * min(0.1, max(2e-4 * abs(steps).max(), 1e-3 * np.ptp(steps))))
        return xp.array((steps.astype(np.int64).astype(self.wraps_as) if self.wraps_as else steps) * self.step)
