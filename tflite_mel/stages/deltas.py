"""Slopes over time."""

from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from tflite_mel.filters import deltas
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class Deltas(Stage, kind="deltas"):
    """Appends each band's slope over time, and the slope of that."""

    order: int = Field(default=2, ge=1, le=2, description="1 for the slopes alone.")
    width: int = Field(default=9, ge=3, le=31, description="The frames in each fit. It must be odd.")
    method: Literal["savgol", "repeated", "convolved"] = Field(
        default="savgol", description="`savgol` is librosa's, `repeated` is torchaudio's and `convolved` is Kaldi's."
    )

    examples = [{}, {"order": 1, "width": 3}, {"method": "repeated", "width": 5}, {"method": "convolved", "width": 5}]

    @model_validator(mode="after")
    def _check(self) -> "Deltas":
        if self.width % 2 == 0:
            raise ValueError(f"'width' must be odd. Use {self.width - 1} or {self.width + 1}")
        return self

    def taps(self, order: int) -> np.ndarray:
        """Returns the weights of neighbouring frames, earliest first."""
        if self.method == "savgol":
            return deltas.savgol_taps(self.width, order)
        slope = deltas.slope_taps(self.width)
        return np.convolve(slope, slope) if self.method == "convolved" and order == 2 else slope

    def build(self, x: Signal) -> Signal:
        parts = [x]
        for taps in map(self.taps, range(1, self.order + 1)):
            if self.method == "savgol":
                # The polynomial fitted at an edge has one value of this derivative, so the edge repeats it.
                parts.append(x.filter(taps).pad(len(taps) // 2, len(taps) // 2, "edge"))
            else:
                parts.append((parts[-1] if self.method == "repeated" else x).filter(taps, pad_mode="edge"))
        return x.beside(*parts[1:]).described(content="bands")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        parts = [x]
        for taps in map(self.taps, range(1, self.order + 1)):
            source, reach = parts[-1] if self.method == "repeated" else x, len(taps) // 2
            if self.method == "savgol":
                parts.append(xp.extend(xp.correlate(source, taps), reach, "edge"))
            else:
                parts.append(xp.correlate(xp.extend(source, reach, "edge"), taps))
        return xp.concat(parts, 1)
