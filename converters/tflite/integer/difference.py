"""Keeps hum and an offset from filling the sixteen bits of a frame.

The first difference of the windowed frame `y` has the spectrum of `y` times `1 - exp(-iw)`, which is small for low
sound, and which the filterbank divides out again. It must be formed before anything is rounded:

    y[n] - y[n - 1] = w[n] * (x[n] - x[n - 1]) + (w[n] - w[n - 1]) * x[n - 1]

The division lifts the rounding noise in the lowest bands. So only a frame whose loudest sound is low is differenced.
"""

from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.lowering.dft_plans import bins_used_by

from ..builder import Tensor
from . import flags
from .emphasis import Prepared, ignores_offset, row_peak
from .int16_builder import Int16Builder
from .values import LinearBands

#: A frame is differenced if that makes its peak so many times smaller, as it does for a tone under 300 Hz at 16 kHz.
_LEAST_BENEFIT = 8
_HUM_HZ = (40, 80, 120)
#: A pre-emphasis from this coefficient on lowers them about as much as the difference would.
_STRONG_EMPHASIS = 0.9
#: A sound lies inside the bands if it gives this share of the power that the strongest band can get from a tone.
_INSIDE = 0.5


def helps(bands: LinearBands) -> bool:
    """Whether hum or an offset could drown values that count, and the filterbank can undo the difference."""
    frames, bank = bands.frames, bands.filterbank
    if max(frames.preemphasis, frames.emphasis.coefficient) >= _STRONG_EMPHASIS or bank[0].max() > 1e-9 * bank.max():
        return False
    if frames.needs_weak_bands:
        return True
    window, _ = frames.unit_window
    # A sound inside the bands sets the strongest value itself, so its rounding noise lies under all that count.
    loses_offset = frames.emphasis.remove_mean or ignores_offset(window, bands.n_fft, bins_used_by(bank))
    phases = np.outer(_HUM_HZ if loses_offset else (0, *_HUM_HZ), np.arange(len(window)))
    spectra = abs(np.fft.rfft(np.cos(2 * np.pi * phases / frames.sample_rate) * window, bands.n_fft))
    levels = (spectra**bands.power @ bank).max(1) / bank.max() / (window.sum() / 2) ** bands.power
    return bool(levels.min() ** (2 / bands.power) < _INSIDE)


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

    #: `x[n]`, `x[n] - x[n - 1]` and `x[n - 1]`. The second may have saturated where it is not used.
    later: Prepared
    steps: Prepared
    earlier: Prepared
    choice: Choice


def reached_samples(window: np.ndarray) -> range:
    """Returns the places where the difference may not be zero. It ends one sample after the window."""
    return range(int(window[0] == 0), len(window) + int(window[-1] != 0))


def difference(g: Int16Builder, frames: Prepared, places: range) -> Difference:
    """Returns the parts of the frames' difference at these places, and which frames gain from it."""

    def parts(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Past either end the window is zero, and a copy of the nearest sample keeps the difference zero there too.
        later = g.concat([x[:, places.start :], *[x[:, -1:]] * (places.stop - x.shape[1])])
        earlier = g.concat([*[x[:, :1]] * (1 - places.start), x[:, : places.stop - 1]])
        return later, g.sub(later, earlier), earlier

    corrections = parts(frames.correction) if frames.correction else (None, None, None)
    later, steps, earlier = (
        replace(frames, main=main, correction=correction)
        for main, correction in zip(parts(frames.main), corrections, strict=True)
    )
    steps = replace(steps, peak=row_peak(g, steps.main))
    margin = np.array([[1, -1], [-_LEAST_BENEFIT, _LEAST_BENEFIT]])
    choice = flags.is_at_most(g, g.concat([frames.peak, steps.peak]), margin, np.array([0, -1]))
    return Difference(later, steps, earlier, Choice(*g.split(choice, 2)))
