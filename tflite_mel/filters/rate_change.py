"""The low-pass filters by which libraries make `up` samples of each `down`, for resampling inside a Spec."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tflite_mel.filters.resampling import thin_factors

#: soxr's longest response, that of its very high quality, ends within this many periods of the lower rate.
_SOXR_REACH = 150
#: Smaller shares of the largest tap are soxr's own rounding.
_NOISE = 1e-7


@dataclass(frozen=True, eq=False)
class RateChange:
    """Output `m` is the sum of each input `n` times `taps[centre + m * down - n * up]`."""

    up: int
    down: int
    taps: np.ndarray
    #: A clip's first inputs are multiplied by these two thin matrices, and added to its first outputs.
    start_correction: tuple[np.ndarray, np.ndarray] | None = None
    #: The outputs are as many as is nearest to the ratio, and a zero follows if that falls short.
    stops_at_nearest: bool = False

    @property
    def centre(self) -> int:
        """The tap that an input gives to an output at the same time."""
        return (len(self.taps) - 1) // 2

    def inputs_for(self, outputs: int) -> range:
        """Returns the inputs that the first so many outputs are made from."""
        last = (self.centre + (outputs - 1) * self.down) // self.up
        return range(-((len(self.taps) - 1 - self.centre) // self.up), last + 1)

    def matrix(self, inputs: range, outputs: int) -> np.ndarray:
        """Returns the matrix from these inputs to the first so many outputs."""
        places = self.centre + np.arange(outputs) * self.down - np.array(inputs)[:, None] * self.up
        return np.where((places >= 0) & (places < len(self.taps)), self.taps.take(places, mode="clip"), 0)


@functools.lru_cache(16)
def soxr_filter(up: int, down: int, quality: str) -> RateChange:
    """Measures soxr's filter, whose shape differs a little with the rates, by an impulse at each of its phases."""
    import soxr

    reach = _SOXR_REACH * max(up, down)
    start = down * math.ceil(reach / up / down + 1)
    responses = soxr.resample(np.eye(2 * start + down, down, -start), down, up, quality)
    places = np.arange(len(responses))[:, None] * down - (start + np.arange(down)) * up
    half = abs(places[abs(responses) > _NOISE * responses.max()]).max()
    taps, is_inside = np.zeros(2 * half + 1), abs(places) <= half
    taps[half + places[is_inside]] = responses[is_inside]
    # Between its own stages, soxr drops the ringing that comes before the clip. That moves a first frame by a dB.
    inputs, outputs = half // up + 1, half // down + 1
    first = soxr.resample(np.eye(2 * inputs + 1, inputs, dtype=np.float32), down, up, quality)[:outputs].T
    missing = first - RateChange(up, down, taps).matrix(range(inputs), first.shape[1])
    return RateChange(up, down, taps, thin_factors(missing), stops_at_nearest=True)


def scipy_taps(up: int, down: int) -> np.ndarray:
    """Returns the default filter of `scipy.signal.resample_poly`, which has a gain of 1."""
    times = np.linspace(-10, 10, 20 * max(up, down) + 1)
    taps = np.sinc(times) * np.kaiser(len(times), 5.0)
    return taps / taps.sum()


def sinc_taps(up: int, down: int, width: int, rolloff: float, beta: float | None, in_float32: str | None) -> np.ndarray:
    """Returns torchaudio's filter, which has a gain of about 1. The keys of the `resample` stage explain the rest."""
    half, cutoff = math.ceil(width * max(up, down) / rolloff), rolloff * min(up, down)
    places = np.arange(-half, half + 1)
    outputs = places * pow(down, -1, up) % up
    inputs = (outputs * down - places) // up
    phases: Any = (outputs / up).astype(np.float32 if in_float32 else np.float64)
    times: Any = (inputs / down).astype(np.float32 if in_float32 == "times" else np.float64) - phases
    times = np.clip((times * times.dtype.type(cutoff)).astype(np.float64) / width, -1, 1)
    window = np.cos(times * np.pi / 2) ** 2 if beta is None else np.i0(beta * np.sqrt(1 - times**2)) / np.i0(beta)
    return np.sinc(times * width) * window * cutoff / (up * down)
