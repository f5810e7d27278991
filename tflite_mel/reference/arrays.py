"""The array functions that the stages' references are written in."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

#: An array of float64, with time along the first axis. It has NumPy's arithmetic and slicing.
Array = Any


class Arrays:
    """Computes one clip's reference in NumPy. `TensorFlowArrays` has the same methods in TensorFlow."""

    #: What a report calls this reference.
    name = "the NumPy reference"

    def __init__(
        self, nudge: int = 0, earlier_runs: Sequence["Arrays"] = (), noise: np.random.Generator | None = None
    ) -> None:
        #: With 1 or -1, a stage whose result jumps, as rounding does, moves its thresholds by float32's error.
        self.nudge = nudge
        #: If it is given, it moves each threshold its own way, and adds float32's rounding to a complex spectrum.
        self.noise = noise
        #: The inputs that `bounds` has been given, and the runs on the same clip with other nudges.
        self.bounded: list[np.ndarray] = []
        self._earlier_runs = earlier_runs
        #: What earlier stages leave for later ones, such as "sample_rate" and "n_fft".
        self.notes: dict[str, Any] = {}

    @property
    def bin_frequencies(self) -> np.ndarray:
        """The frequency of each bin of the latest spectrum, in Hz."""
        return np.arange(self.notes["n_fft"] // 2 + 1) * self.notes["sample_rate"] / self.notes["n_fft"]

    def nudges(self, like: np.ndarray) -> np.ndarray | int:
        """Returns how far each value's threshold moves, from -1 to 1."""
        return self.noise.uniform(-1, 1, like.shape) if self.noise else self.nudge

    def array(self, values: np.ndarray) -> Array:
        """Returns `values` as this library's float64 array."""
        return np.asarray(values, np.float64)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        """Joins `parts` along `axis`."""
        return np.concatenate(parts, axis)

    def log(self, x: Array) -> Array:
        """Returns the natural logarithm of `x`."""
        return np.log(x)

    def maximum(self, x: Array, least: Array) -> Array:
        """Returns each value of `x`, or `least` if that is larger."""
        return np.maximum(x, least)

    def clip(self, x: Array, low: float, high: float) -> Array:
        """Limits each value of `x` to the range from `low` to `high`."""
        return -self.maximum(-self.maximum(x, low), -high)

    def max(self, x: Array) -> Array:
        """Returns the largest value of `x`."""
        return np.max(x)

    def mean(self, x: Array, axis: int | None = None) -> Array:
        """Returns the mean of all of `x`, or the mean along `axis`, which is kept with a size of 1."""
        return np.mean(x, axis, keepdims=axis is not None)

    def fit(self, x: Array, length: int, value: float = 0.0) -> Array:
        """Trims `x` to `length` steps, or pads its end with `value`."""
        return self.concat([x[:length], self.array(np.full((max(0, length - len(x)), *x.shape[1:]), value))], 0)

    def extend(self, x: Array, amount: int, mode: str) -> Array:
        """Pads both ends of `x` by `amount` steps, in one of a Spec's pad modes. `amount` may exceed `len(x)`."""
        padding = [(amount, amount), *[(0, 0)] * (x.ndim - 1)]
        return np.pad(x, padding, "constant" if mode == "zeros" else mode)  # type: ignore[call-overload]

    def frame(self, x: Array, length: int, hop: int) -> Array:
        """Cuts `x`, which is [steps, ...], into frames that start `hop` steps apart: [frames, length, ...]."""
        return np.moveaxis(np.lib.stride_tricks.sliding_window_view(x, length, 0)[::hop], -1, 1)

    def correlate(self, x: Array, taps: np.ndarray) -> Array:
        """Returns the sum of each run of `len(taps)` steps of `x`, weighted by `taps`."""
        return np.apply_along_axis(np.correlate, 0, x, taps)

    def scan(self, step: Callable[[Array, Array], Array], x: Array, start: Array) -> Array:
        """Applies `step(previous result, next step of x)` along `x` from `start`, and returns every result."""
        return np.stack([start := step(start, now) for now in x])

    def rfft(self, frames: Array, n_fft: int) -> Array:
        """Returns the DFT of each frame, up to the Nyquist frequency."""
        return np.fft.rfft(frames, n_fft)

    def dct(self, frames: Array) -> Array:
        """Returns the unnormalised DCT-II of each frame, from the FFT of the frame and its mirror image."""
        size = frames.shape[1]
        spectrum = np.fft.rfft(np.hstack([frames, frames[:, ::-1]]))[:, :size]
        return (spectrum * np.exp(-0.5j * np.pi * np.arange(size) / size)).real

    def bounds(self, x: Array) -> tuple[np.ndarray, np.ndarray]:
        """Returns the least and the most that each value of `x` has been in the runs so far.

        A stage whose result may fall as its input rises needs both, to give the side that its nudge asks for.
        """
        sides = [np.asarray(x), *(run.bounded[len(self.bounded)] for run in self._earlier_runs)]
        self.bounded.append(sides[0])
        alike = [side for side in sides if side.shape == sides[0].shape]
        return np.min(alike, 0), np.max(alike, 0)

    def note_subtraction(self, x: Array) -> None:
        """Notes that a mean is subtracted from `x`, so that scoring can allow for the rounding that this leaves.

        A nearly steady band is small once its mean is gone, but it keeps the rounding error of `x`.
        """
        # Even near zero, a log has the rounding of what it was taken of.
        self.notes["magnified_size"] = np.maximum(self._size_for_rounding(x), self.notes.get("log_unit", 0))

    def note_division(self, x: Array, deviation: Array, epsilon: float) -> None:
        """Notes that `x` is divided by `deviation`, so that scoring can allow for the rounding that this magnifies."""
        deviation = np.asarray(deviation)
        # A band that is exactly steady has no rounding to magnify.
        self.notes["magnified_size"] = self._size_for_rounding(x) / np.where(deviation > 0, deviation + epsilon, np.inf)

    def _size_for_rounding(self, x: Array) -> np.ndarray:
        """Returns the size of a value that has as much rounding error as `x`, which includes earlier stages' share."""
        values, earlier = np.atleast_1d(x), np.ravel(self.notes.get("magnified_size", 0.0))
        return np.maximum(abs(values).max(), earlier if len(earlier) == values.shape[-1] else earlier.max())
