"""Normalising by a fixed mean and deviation."""

import numpy as np
from pydantic import Field, PositiveFloat

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import PerBand, Stage


class Standard(Stage, kind="standard"):
    """`(x - mean) / std`"""

    mean: PerBand = Field(default=0.0, description="One number, or one for each band.")
    std: PositiveFloat | tuple[PositiveFloat, ...] = Field(default=1.0, description="Likewise.")

    examples = [{"mean": -3, "std": 4}, {"std": 0.5}]

    @property
    def centre_and_spread(self) -> tuple[np.ndarray, np.ndarray]:
        """The result is `(x - centre) / spread`."""
        return np.array(self.mean), np.array(self.std)

    def build(self, x: Signal) -> Signal:
        self.check_per_band(x)
        return x.normalized(*self.centre_and_spread)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return (x - np.array(self.mean)) / np.array(self.std)
