"""Keeps hum from filling the sixteen bits of a frame.

The first difference of the windowed frame `y` has the spectrum of `y` times `1 - exp(-iw)`, which is small for low
sound, and which the filterbank divides out again. It must be formed before anything is rounded:

    y[n] - y[n - 1] = w[n] * (x[n] - x[n - 1]) + (w[n] - w[n - 1]) * x[n - 1]

The division lifts the rounding noise in the lowest bands. So only a frame whose loudest sound is low is differenced.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.lowering.dft_plans import bins_used_by

from ..builder import Tensor
from . import flags
from .emphasis import Prepared, row_peak
from .int16_builder import Int16Builder
from .offset import leaks_weakly
from .values import LinearBands

#: A frame is differenced if that makes its peak so many times smaller, as it does for a tone under 300 Hz at 16 kHz.
_LEAST_BENEFIT = 8
#: And if the rest of the frame is no more than so many times smaller than an offset that can be set aside.
_OFFSET_BENEFIT = 15
_HUM_HZ = (40, 80, 120)
#: A pre-emphasis from this coefficient on lowers hum about as much as the difference would.
_STRONG_EMPHASIS = 0.95
#: A sound lies inside the bands if it gives this share of the power that the strongest band can get from a tone.
_INSIDE = 0.5
#: Under this share it lies so far outside that even a pre-emphasis leaves it the loudest sound by far.
_FAR_OUTSIDE = 1e-4


def helps(bands: LinearBands) -> bool:
    """Whether hum or an offset could drown values that count, and the filterbank can undo the difference."""
    frames, bank = bands.frames, bands.filterbank
    if bank[0].max() > 1e-9 * bank.max():
        return False
    is_emphasised = max(frames.preemphasis, frames.emphasis.coefficient) >= _STRONG_EMPHASIS
    if frames.needs_weak_bands and not is_emphasised:
        return True
    window, _ = frames.unit_window
    # A sound inside the bands sets the strongest value itself, so its rounding noise lies under all that count.
    keeps_offset = not frames.emphasis.remove_mean
    if is_emphasised:
        is_offset_outside = keeps_offset and _level(bands, window, 0) < _INSIDE / 10
        return is_offset_outside or min(_level(bands, window, hz) for hz in _HUM_HZ) < _FAR_OUTSIDE
    keeps_offset &= not leaks_weakly(window, bands.n_fft, bins_used_by(bank))
    return min(_level(bands, window, hz) for hz in (*_HUM_HZ, *[0] * keeps_offset)) < _INSIDE


def _level(bands: LinearBands, window: np.ndarray, hz: float) -> float:
    """Returns the power that a tone gives its strongest band, as a share of the most that any tone can give one."""
    tone = np.cos(2 * np.pi * hz / bands.frames.sample_rate * np.arange(len(window)))
    bins = abs(np.fft.rfft(tone * window, bands.n_fft)) / (window.sum() / 2)
    return float((bins**bands.power @ bands.filterbank).max() / bands.filterbank.max()) ** (2 / bands.power)


def undoing_filterbank(bands: LinearBands) -> np.ndarray:
    """Returns the filterbank that gives the same bands from a differenced frame."""
    response = 2 * np.sin(np.pi * np.arange(1, bands.n_fft // 2 + 1) / bands.n_fft)
    return bands.filterbank * np.append(0, response**-bands.power)[:, None]


@dataclass(frozen=True)
class Choice:
    """Two flags for each frame, [rows, 1], of which exactly one is set."""

    is_plain: Tensor
    is_differenced: Tensor


@dataclass(frozen=True)
class Difference:
    """The parts of a differenced frame, over the samples that `reached_samples` gives."""

    #: What is used where a frame is not differenced.
    plain: Prepared
    #: `x[n] - x[n - 1]` and `x[n - 1]`. The first may have saturated where it is not used.
    steps: Prepared
    earlier: Prepared
    choice: Choice


def reached_samples(window: np.ndarray) -> range:
    """Returns the places where the difference may not be zero. It ends one sample after the window."""
    return range(int(window[0] == 0), len(window) + int(window[-1] != 0))


def difference(g: Int16Builder, frames: Prepared, plain: Prepared, places: range) -> Difference:
    """Returns the parts of the frames' difference at these places, and which frames gain from it over `plain`."""

    # Past either end the window is zero, and a copy of the nearest sample keeps the difference zero there too.
    def later(x: Tensor) -> Tensor:
        return g.concat([x[:, places.start :], *[x[:, -1:]] * (places.stop - x.shape[1])])

    def earlier(x: Tensor) -> Tensor:
        return g.concat([*[x[:, :1]] * (1 - places.start), x[:, : places.stop - 1]])

    def each_part(of: Prepared, function: Callable[[Tensor], Tensor]) -> Prepared:
        return replace(of, main=function(of.main), correction=of.correction and function(of.correction))

    if places.start and frames.correction:
        # The window is zero on the first sample, which pre-emphasis leaves out of line with the others.
        frames = each_part(frames, lambda x: g.concat([x[:, 1:2], x[:, 1:]]))
    steps = each_part(frames, lambda x: g.sub(later(x), earlier(x)))
    steps = replace(steps, peak=row_peak(g, steps.main))
    # An offset that the plain frame is rid of would stay in the differenced one, as a part of the window's slope.
    weights = np.array([_OFFSET_BENEFIT, -_OFFSET_BENEFIT * _LEAST_BENEFIT, -1 * (frames.peak != plain.peak)])
    peaks = g.concat([plain.peak, steps.peak, frames.peak])
    choice = flags.is_at_most(g, peaks, np.outer(weights, [1, -1]), np.array([0, -1]))
    return Difference(each_part(plain, later), steps, each_part(frames, earlier), Choice(*g.split(choice, 2)))
