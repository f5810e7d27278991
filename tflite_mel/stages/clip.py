"""Limits on each value."""

import numpy as np
from pydantic import Field, model_validator

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Clip(Stage, kind="clip"):
    """Limits each value from below, from above or both."""

    min: float | None = Field(default=None, description="The least value.")
    max: float | None = Field(default=None, description="The greatest value.")

    takes = ANY_VALUES
    examples = [{"min": -9}, {"min": -11, "max": -2}]

    @model_validator(mode="after")
    def _check(self) -> "Clip":
        if self.min is None and self.max is None:
            raise ValueError("give 'min', 'max' or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("'min' must not be above 'max'")
        return self

    def build(self, x: Signal) -> Signal:
        clipped = x.clip(self.min, self.max)
        # Cut off from above, a value no longer stands for a strength.
        return clipped.like(x) if self.max is None else clipped.described(unit=x.unit)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(np.clip(np.asarray(x), self.min, self.max))
