"""Smoothing by fitted polynomials."""

import numpy as np
from pydantic import Field, model_validator

from tflite_mel.filters.fir import filter_matrix, polynomial_taps
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage
from tflite_mel.stages.fir import Axis, checked_bands


class Savgol(Stage, kind="savgol"):
    """A Savitzky-Golay filter, as `scipy.signal.savgol_filter` has it by default.

    Each value comes from the polynomial that best fits the window around it. Near an end, the last whole window serves.
    """

    width: int = Field(ge=3, le=4095, description="The steps in a window, which must be an odd number.")
    order: int = Field(ge=0, le=10, description="The polynomial's.")
    derivative: int = Field(default=0, ge=0, le=10, description="Give this derivative of the polynomial.")
    axis: Axis = Field(default="time", description="With `bands`, it filters each frame across its bands.")

    takes = ANY_VALUES
    examples = [{"width": 7, "order": 3, "derivative": 1, "axis": "bands"}, {"width": 9, "order": 2}]

    @model_validator(mode="after")
    def _check(self) -> "Savgol":
        if not self.width % 2 or not self.derivative <= self.order < self.width:
            raise ValueError("'width' must be odd and more than 'order', which must be at least 'derivative'")
        return self

    def build(self, x: Signal) -> Signal:
        half, (highest, *lower) = self.width // 2, polynomial_taps(self.width, self.order, self.derivative)[::-1]
        if self.axis == "bands":
            bands = checked_bands(x, self.width)
            return x.matmul(lambda: self._matrix(bands), bands)
        # The steps that a window lacks at one end tell where in the nearest whole window its centre lies.
        ones = (x.take_bands(0, 1) if x.node.shape else x).clip(1, 1)
        place = ones.filter(np.sign(half - np.arange(self.width)) / half, pad_mode="zeros")
        result = x.filter(highest).pad(half, half, "edge")
        for taps in lower:
            result = x.filter(taps).pad(half, half, "edge") + result * place
        return result

    def _matrix(self, bands: int) -> np.ndarray:
        half, own = self.width // 2, np.arange(bands)
        starts = np.clip(own - half, 0, bands - self.width)
        fits = enumerate(polynomial_taps(self.width, self.order, self.derivative))
        places = (own - starts - half) / half
        return np.sum([filter_matrix(bands, taps, 0, 0, "zeros")[:, starts] * places**n for n, taps in fits], 0)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        from scipy.signal import savgol_filter

        axis = int(self.axis == "bands")
        return xp.array(savgol_filter(np.asarray(x), self.width, self.order, self.derivative, axis=axis))
