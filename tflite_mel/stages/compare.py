"""Masks."""

from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, PerBand, Stage


class Compare(Stage, kind="compare"):
    """1 for each value that passes a test, and 0 for any other. To compare two signals, test their difference."""

    test: Literal["greater", "greater_equal", "less", "less_equal", "equal", "not_equal"] = Field(
        default="greater", description="As NumPy names it."
    )
    value: PerBand = Field(default=0.0, description="What it is compared with: one number, or one for each band.")

    takes = ANY_VALUES
    examples = [{"value": -5}, {"test": "less_equal", "value": -7}]

    def build(self, x: Signal) -> Signal:
        self.check_per_band(x)
        value = np.array(self.value)
        above, below = x.exceeds(value), (x - value).is_negative()
        strict = {"greater": above, "less": below, "not_equal": above + below}
        opposite = {"less_equal": "greater", "greater_equal": "less", "equal": "not_equal"}
        passes = strict[self.test] if self.test in strict else strict[opposite[self.test]].affine(-1, 1)
        return passes.noting(has_jumps=True, has_ties=True)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values = np.asarray(x)
        difference, size = xp.notes.get("difference", (None, 0))
        distance, error = values - self.value, 1e-5 * (size if x is difference else abs(values).max(initial=0))
        if self.test in ("equal", "not_equal"):
            return xp.array(getattr(np, self.test)(distance * (abs(distance) > 0.01 * error * (xp.nudge > 0)), 0))
        # What is exactly on the limit, as silence is on zero, is so in float32 too.
        return xp.array(
            getattr(np, self.test)(distance + xp.nudges(values) * error * ((distance != 0) | (x is difference)), 0)
        )
