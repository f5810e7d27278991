"""The integer DFT. It gives its result at several ranges, each finer than the last and saturating sooner."""

import math
from dataclasses import dataclass

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.lowering import dft_plans
from tflite_mel.lowering.dft_plans import DenseDft, DftPlan, FactoredDft, fold_frame_steps, interleaved

from ..builder import Tensor
from . import frame_gain
from .builder import IntegerBuilder
from .values import Frames

_FEWEST_OFFSET_INPUTS = 8


@dataclass(frozen=True)
class Spectrum:
    """The DFT of each frame."""

    #: Each is [groups, rows, zones, 2], with real and imaginary parts last. Full scale is `top / ratio ** index`.
    ranges: list[Tensor]
    top: float
    ratio: int
    #: The frequency bins, zone by zone.
    bins: np.ndarray
    #: What each of those was divided by.
    bin_scales: np.ndarray
    #: Which gain each frame got, if any.
    gain_flags: Tensor | None


def int8_spectrum(g: IntegerBuilder, source: Frames, window: np.ndarray, n_fft: int, wanted: range) -> Spectrum:
    """Eight bits leave no room for a result between two stages, so this DFT is dense. The window peaks at 1."""
    frames, plan = source.rows, DenseDft(n_fft, len(window), wanted)
    if plan.weights > dft_plans.MAX_WEIGHTS:
        raise MelError("int8 has no integer form of a DFT this large. The nearest mode is --precision int16x8")
    matrix = fold_frame_steps(plan.matrix(), window, source.emphasis.coefficient, source.emphasis.remove_mean)
    if source.previous:
        frames, matrix = g.concat([frames, source.previous]), np.vstack([matrix, -source.preemphasis * matrix])
    # Pre-emphasis leaves the low bins tiny weights. Each bin gets all eight bits, and the mel matrix undoes that.
    bin_scales = np.maximum(abs(matrix).max(0), 1e-9)
    matrix = matrix / bin_scales
    top, ratio = (float(abs(matrix).sum(0).max()) or 1.0) * frames.top, 4
    # Rounding the running sum keeps each column's total right, so an offset or loud bass leaks far less.
    codes = np.diff(np.rint(np.cumsum(interleaved(matrix) * 126, 0)), axis=0, prepend=0)
    scales = [ratio**index / top / 126 for index in range(7)]
    ranges = [g.matmul(frames, codes * scale, 1.0, step=scale) for scale in scales]
    return Spectrum([x.reshape(1, frames.shape[0], -1, 2) for x in ranges], top, ratio, plan.bins, bin_scales, None)


def int16_spectrum(g: IntegerBuilder, source: Frames, window: np.ndarray, n_fft: int, wanted: range) -> Spectrum:
    """The factored DFT of frames that are each brought to full scale. The window peaks at 1."""
    frames, plan, emphasis = source.rows, _int16_plan(n_fft, len(window), wanted), source.emphasis
    previous = g.concat([frames[:, :1], frames[:, :-1]]) if emphasis.coefficient else source.previous
    columns = plan.columns if isinstance(plan, FactoredDft) else 1
    window = np.pad(window, (0, plan.width - plan.length))
    column_limit = max(float(abs(window).reshape(-1, columns).sum(0).max()), 1.0) / frame_gain.HEADROOM
    # [groups, inputs, zones], and the raw bin of each output, [groups, zones].
    last, bins = _last_stage(plan)
    unit = column_limit if isinstance(plan, FactoredDft) else 1.0

    prepared = frame_gain.prepare(g, frames, previous, source.preemphasis or emphasis.coefficient, emphasis.remove_mean)
    # What an offset of 1 adds to each wanted bin.
    leakage = np.fft.fft(window, plan.n_fft)[bins] * np.isin(np.minimum(bins, plan.n_fft - bins), plan.wanted)
    leakage_peak = float(abs(leakage).max()) if prepared.offset else 0.0
    copies = max(_FEWEST_OFFSET_INPUTS, math.ceil(leakage_peak / unit / frame_gain.HEADROOM))
    offset_scale = 2.0 ** math.ceil(math.log2(max(leakage_peak / unit / copies, 2.0**-7)))
    as_matrix = window.reshape(-1, columns)
    amplified = frame_gain.amplify(g, prepared, as_matrix, column_limit, offset_scale)
    if isinstance(plan, FactoredDft):
        x = _first_stage(g, amplified.frames, plan, frame_gain.row_peaks(as_matrix) / unit)
    else:
        x, last = amplified.frames.reshape(1, *frames.shape), last * frame_gain.row_peaks(as_matrix)

    step = 1 / (g.full - 1)
    codes = np.rint(interleaved(last) / step)
    if amplified.offset:
        # The offset enters the last stage's sums through several inputs, which gives its weights more bits.
        inputs = g.mul(
            amplified.offset, g.constant(np.full((len(last), 1, copies), offset_scale), offset_scale / 2**14), 1.0
        )
        total = np.rint(interleaved(leakage[:, None] / offset_scale / unit) / step)
        x, codes = g.concat([x, inputs]), np.concatenate([codes, (total + np.arange(copies)[:, None]) // copies], 1)

    top, ratio = columns * column_limit + leakage_peak / offset_scale, 64
    scales = [step * unit * ratio**index / top for index in range(2)]
    ranges = [g.matmul(x, codes * scale, 1.0, step=scale).reshape(*x.shape[:2], -1, 2) for scale in scales]
    return Spectrum(ranges, top, ratio, plan.bins, np.ones(len(plan.bins)), amplified.flags)


def _int16_plan(n_fft: int, length: int, wanted: range) -> DftPlan:
    plans = dft_plans.candidate_plans(n_fft, length, wanted, compact=True)
    # Adding the frame's halves would need a seventeenth bit.
    whole = [plan for plan in plans if isinstance(plan, DenseDft) or not plan.halved]
    return dft_plans.within_limit(min(whole, key=multiplications))


def multiplications(plan: DftPlan) -> int:
    """For one int16 frame. Integer kernels have no lanes to fill, so this is their cost."""
    if isinstance(plan, DenseDft):
        return 2 * plan.weights
    last = (2 * plan.columns + _FEWEST_OFFSET_INPUTS) * len(plan.zones)
    return 2 * len(plan.branches[0]) * (plan.width + 2 * last)


def _first_stage(g: IntegerBuilder, frames: Tensor, plan: FactoredDft, row_weights: np.ndarray) -> Tensor:
    """[rows, samples] to [residues, rows, 2 * columns]."""
    count, [residues] = frames.shape[0], plan.branches
    x = g.transpose(frames.reshape(count, plan.rows, plan.columns), 0, 2, 1)
    x = g.matmul(x, interleaved(plan.down(residues)) * row_weights, 1.0).reshape(count, plan.columns, len(residues), 2)
    return g.transpose(x, 2, 0, 1, 3).reshape(len(residues), count, -1)


def _last_stage(plan: DftPlan) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(plan, DenseDft):
        return plan.matrix()[None], plan.bins[None]
    # The twiddles are folded in, a matrix for each residue, since a rotation of its own would round once more.
    [residues] = plan.branches
    across = plan.across(residues).swapaxes(1, 2)
    return across.reshape(len(residues), 2 * plan.columns, -1), plan.unfolded_bins(residues)
