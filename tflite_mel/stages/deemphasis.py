"""Undoing a pre-emphasis."""

from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.ir.edges import first_only
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage
from tflite_mel.stages.biquad import Biquad


class Deemphasis(Stage, kind="deemphasis"):
    """`y[n] = x[n] + coefficient * y[n - 1]`, which undoes the `preemphasis` of `waveform`."""

    coefficient: float = Field(default=0.97, ge=0, le=0.99999, description="That of the pre-emphasis.")
    start: Literal["zero", "extrapolated"] = Field(
        default="zero", description="That of the pre-emphasis. librosa's is `extrapolated`."
    )

    takes = ("samples",)
    examples = [{"coefficient": 0.9, "start": "extrapolated"}]

    def build(self, x: Signal) -> Signal:
        if self.start == "extrapolated":
            x = x - first_only(x * (2 - self.coefficient) - x.pad(-1, 1)) / (3 - self.coefficient)
        return Biquad(sos=((1, 0, 0, 1, -self.coefficient, 0),)).build(x)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        from scipy.signal import lfilter

        samples, c = np.asarray(x), self.coefficient
        excess = ((2 - c) * samples[0] - samples[1:2].sum()) / (3 - c) if self.start == "extrapolated" else 0.0
        return xp.array(lfilter([1], [1, -c], samples, zi=[-excess])[0])
