"""The power spectrum, with a gain for each frame before the DFT and another before squaring.

A DFT's rounding noise is as loud in every bin, while speech is weak in the treble. So the treble comes from the first
difference of the windowed frame, in which the bass is faint.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.lowering import spectrum
from tflite_mel.lowering.array_ops import FloatOps, Tensor
from tflite_mel.lowering.dft_plans import DenseDft, DftPlan, candidate_plans, within_limit
from tflite_mel.lowering.half.wide import Wide, squares

#: The window sums to this at most. Samples reach 8 after their gain, and 32 after pre-emphasis, so no sum overflows.
_WINDOW_SUM = 2000.0
#: The treble starts at this share of the sample rate. From there up, a difference keeps 3/4 of a tone or more.
_TREBLE = 1 / 8
#: A longer DFT is compact, since a GPU takes minutes to compile a convolution of so many groups.
_LONGEST_GROUPED = 512


@dataclass(frozen=True)
class SplitDft:
    """A plan for the frame itself, and one for its first difference. One of them may be None."""

    bass: DftPlan | None
    treble: DftPlan | None

    @classmethod
    def of(cls, n_fft: int, length: int, wanted: range, *, compact: bool, is_emphasised: bool) -> "SplitDft":
        """Returns the cheapest. After pre-emphasis the bass is faint already, so one plan serves all bins."""
        split = wanted.stop if is_emphasised else math.ceil(_TREBLE * n_fft)
        bass, treble = range(wanted.start, min(split, wanted.stop)), range(max(split, wanted.start), wanted.stop)
        return cls(_plan(n_fft, length, bass, compact), _plan(n_fft, min(length + 1, n_fft), treble, compact))

    @property
    def bins(self) -> np.ndarray:
        """The frequency bin in each column of the result. Of a bin that appears twice, the first counts."""
        return np.concatenate([plan.bins for plan in (self.bass, self.treble) if plan])


def _plan(n_fft: int, length: int, wanted: range, compact: bool) -> DftPlan | None:
    if not wanted:
        return None
    plans = candidate_plans(n_fft, length, wanted, compact=compact or n_fft > _LONGEST_GROUPED)
    # Adding a frame's halves first would round its samples once more.
    whole = (plan for plan in plans if isinstance(plan, DenseDft) or not plan.halved)
    return within_limit(min(whole, key=lambda plan: plan.cost))


def power(xp: FloatOps, rows: Tensor, gain: Tensor, window: np.ndarray, dft: SplitDft) -> Wide:
    """Returns [rows, bins], in the order of `dft.bins`. The rows have had the gain, which the result takes back."""
    # A power of two leaves a rectangular window exact.
    level = 2.0 ** math.floor(math.log2(_WINDOW_SUM / (abs(window).sum() or 1)))
    window, halves = window * level, []
    if plan := dft.bass:
        halves.append(_parts(xp, rows * window, plan))
    if plan := dft.treble:
        # Bins under the treble are spare here, and must only stay finite.
        response = np.maximum(2 * np.sin(np.pi * plan.bins / plan.n_fft), 0.5)
        halves.append([part * (1 / response) for part in _parts(xp, _difference(xp, rows, window, plan.length), plan)])
    result = squares(xp, [xp.concat(parts) for parts in zip(*halves, strict=True)])
    return replace(result, exponent=result.exponent - xp.unary("log", gain) * 2.0).times(level**-2)


def _difference(xp: FloatOps, rows: Tensor, window: np.ndarray, length: int) -> Tensor:
    """Returns the circular first difference of the windowed rows. Neighbours are subtracted before any rounding."""
    rows, window = xp.pad_time(rows, 0, length - len(window)), np.pad(window, (0, length - len(window)))
    previous = xp.concat([rows[:, length - 1 :], rows[:, : length - 1]])
    return (rows - previous) * window + previous * (window - np.roll(window, 1))


def _parts(xp: FloatOps, rows: Tensor, plan: DftPlan) -> list[Tensor]:
    """Returns the real and the imaginary parts, as [rows, bins] in the order of `plan.bins`."""
    if isinstance(plan, DenseDft):
        return [spectrum.matmul_in_runs(xp, rows, part(plan.matrix())) for part in (np.real, np.imag)]
    [residues] = plan.branches
    parts = spectrum.parts(xp, xp.pad_time(rows, 0, plan.width - plan.length), residues, plan)
    by_zone = (xp.transpose(xp.reshape(part, -1, len(residues), len(plan.zones)), 0, 2, 1) for part in parts)
    return [xp.reshape(part, -1, len(plan.bins)) for part in by_zone]
