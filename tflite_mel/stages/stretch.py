"""Normalising by the clip's own extremes."""

import numpy as np
from pydantic import Field, NonNegativeFloat

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Stretch(Stage, kind="stretch"):
    """Maps the clip's lowest value to `low` and its highest to `high`. A clip of one value gives `low`."""

    low: float = Field(default=0.0, description="What the lowest becomes.")
    high: float = Field(default=1.0, description="What the highest becomes.")
    epsilon: NonNegativeFloat = Field(default=0.0, description="Added to the range before dividing by it.")
    per_band: bool = Field(default=False, description="True takes each band's own extremes.")

    takes = ANY_VALUES
    magnifies_rounding = True
    examples = [{}, {"low": -1, "epsilon": 1e-3, "per_band": True}]

    def build(self, x: Signal) -> Signal:
        lowest, highest = x.min(over_bands=not self.per_band), x.max(over_bands=not self.per_band)
        # A quotient rounds as the code that people train with does, and a product with the reciprocal does not.
        spread = highest - lowest + self.epsilon
        share = (x - lowest) / spread if self.epsilon >= 1e-30 else (x - lowest).over(spread)
        return share.affine(self.high - self.low, self.low).described(unit="normalised value")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values, axis = np.asarray(x), 0 if self.per_band else None
        spread = np.ptp(values, axis, keepdims=True)
        xp.note_division(values, spread, self.epsilon)
        share = (values - values.min(axis)) / np.where(spread + self.epsilon, spread + self.epsilon, 1)
        return xp.array(self.low + (self.high - self.low) * share)
