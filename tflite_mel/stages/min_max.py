"""Normalising by a fixed range."""

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import PerBand, Stage


class MinMax(Stage, kind="min_max"):
    """Maps `min` to 0 and `max` to 1."""

    min: PerBand = Field(description="One number, or one for each band.")
    max: PerBand = Field(description="Likewise.")
    clip: bool = Field(default=False, description="Limit the result to that range.")

    examples = [{"min": -8, "max": 2}, {"min": -6, "max": 4, "clip": True}]

    @property
    def centre_and_spread(self) -> tuple[np.ndarray, np.ndarray]:
        """The two values for which the result, before clipping, is `(x - centre) / spread`."""
        return np.array(self.min), np.subtract(self.max, self.min)

    def build(self, x: Signal) -> Signal:
        self.check_per_band(x)
        if np.any(np.less_equal(self.max, self.min)):
            raise MelError(f"{x.origin.key}.max must be above {x.origin.key}.min in every band.")
        normalized = x.normalized(*self.centre_and_spread)
        return normalized.clip(0, 1).described(unit=normalized.unit) if self.clip else normalized

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        x = (x - np.array(self.min)) / np.subtract(self.max, self.min)
        return xp.clip(x, 0, 1) if self.clip else x
