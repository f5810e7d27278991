"""The array functions that the stages' references are written in."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

#: float64, with time along the first axis. It has NumPy's arithmetic and slicing.
Array = Any


class Arrays:
    """In NumPy, for one clip. `tf_signal.py` has the same in TensorFlow."""

    #: What a report calls this reference.
    name = "the NumPy reference"

    def __init__(self, nudge: int = 0) -> None:
        #: With 1 or -1, a stage whose result jumps, as rounding does, moves its thresholds by float32's error.
        self.nudge = nudge
        #: What earlier stages leave for later ones, such as "sample_rate" and "n_fft".
        self.notes: dict[str, Any] = {}

    @property
    def bin_frequencies(self) -> np.ndarray:
        """Of the latest spectrum, in Hz."""
        return np.arange(self.notes["n_fft"] // 2 + 1) * self.notes["sample_rate"] / self.notes["n_fft"]

    def array(self, values: np.ndarray) -> Array:
        """A clip, as this library's float64."""
        return np.asarray(values, np.float64)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        """Joined along an axis."""
        return np.concatenate(parts, axis)

    def log(self, x: Array) -> Array:
        """The natural logarithm."""
        return np.log(x)

    def maximum(self, x: Array, least: Array) -> Array:
        """Each value, or `least` if that is larger."""
        return np.maximum(x, least)

    def clip(self, x: Array, low: float, high: float) -> Array:
        """Limited to a range."""
        return -self.maximum(-self.maximum(x, low), -high)

    def max(self, x: Array) -> Array:
        """The largest of all values."""
        return np.max(x)

    def mean(self, x: Array, axis: int | None = None) -> Array:
        """Of all values, or along an axis, which stays with a size of 1."""
        return np.mean(x, axis, keepdims=axis is not None)

    def fit(self, x: Array, length: int, value: float = 0.0) -> Array:
        """Trimmed or padded to a length."""
        return self.concat([x[:length], self.array(np.full((max(0, length - len(x)), *x.shape[1:]), value))], 0)

    def extend(self, x: Array, amount: int, mode: str) -> Array:
        """Padded at both ends, in one of a Spec's pad modes. A mirror may show the array more than once."""
        padding = [(amount, amount), *[(0, 0)] * (x.ndim - 1)]
        return np.pad(x, padding, "constant" if mode == "zeros" else mode)  # type: ignore[call-overload]

    def frame(self, x: Array, length: int, hop: int) -> Array:
        """[steps, ...] to [frames, length, ...]"""
        return np.moveaxis(np.lib.stride_tricks.sliding_window_view(x, length, 0)[::hop], -1, 1)

    def correlate(self, x: Array, taps: np.ndarray) -> Array:
        """The weighted sum of each run of `len(taps)` steps."""
        return np.apply_along_axis(np.correlate, 0, x, taps)

    def scan(self, step: Callable[[Array, Array], Array], x: Array, start: Array) -> Array:
        """Each result of `step(last result, next step of x)`."""
        return np.stack([start := step(start, now) for now in x])

    def rfft(self, frames: Array, n_fft: int) -> Array:
        """The DFT of each frame, up to the Nyquist frequency."""
        return np.fft.rfft(frames, n_fft)

    def dct(self, frames: Array) -> Array:
        """The plain DCT-II of each frame, from the FFT of the frame and its mirror image."""
        size = frames.shape[1]
        spectrum = np.fft.rfft(np.hstack([frames, frames[:, ::-1]]))[:, :size]
        return (spectrum * np.exp(-0.5j * np.pi * np.arange(size) / size)).real

    def note_subtraction(self, x: Array) -> None:
        """A nearly steady band, less its mean, is small but keeps the rounding of `x`. Scoring allows for that."""
        # Even near zero, a log has the rounding of what it was taken of.
        self.notes["magnified_size"] = max(abs(np.asarray(x)).max(), self.notes.get("log_unit", 0))

    def note_division(self, x: Array, deviation: Array, epsilon: float) -> None:
        """Dividing a nearly steady band by its deviation magnifies the rounding of `x`. Scoring allows for that."""
        deviation = np.asarray(deviation)
        # A band that is exactly steady has no rounding to magnify.
        self.notes["magnified_size"] = abs(np.asarray(x)).max() / np.where(deviation > 0, deviation + epsilon, np.inf)
