"""Normalising each frame."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class PerFrame(Stage, kind="per_frame"):
    """Divides each frame by its own size, as `librosa.util.normalize` does. A frame of zeros stays as it is."""

    norm: Literal["max", "l1", "l2", "standard"] = Field(
        default="max",
        description="The largest magnitude, their sum, or the length. `standard` subtracts the frame's mean, and "
        "divides by its deviation.",
    )
    epsilon: NonNegativeFloat = Field(default=0.0, description="Added to the size.")

    examples = [{}, {"norm": "l1"}, {"norm": "l2"}, {"norm": "standard", "epsilon": 1e-5}]

    def build(self, x: Signal) -> Signal:
        if self.norm == "standard":
            # Counted from the first band, a flat frame comes to exactly zero.
            x = x - x.take_bands(0, 1)
            x = x - x.band_sum(1 / x.bands)
        peak = x.apply("abs").band_max()
        if self.norm in ("l2", "standard"):
            # The squares of a very weak frame would be too small for a float.
            squares = x.over(peak).apply("square").band_sum(1 if self.norm == "l2" else 1 / x.bands)
            size = peak * squares.smooth_sqrt()
        else:
            size = peak if self.norm == "max" else x.apply("abs").band_sum()
        return x.over(size + self.epsilon).described(unit="normalised value")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values = np.asarray(x)
        if self.norm == "standard":
            values = values - values[:, :1]
            values, size = values - values.mean(1, keepdims=True), values.std(1, keepdims=True)
        else:
            size = np.linalg.norm(values, {"max": np.inf, "l1": 1, "l2": 2}[self.norm], axis=1, keepdims=True)
        return xp.array(values / np.where(size + self.epsilon, size + self.epsilon, 1))
