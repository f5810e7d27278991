"""The DFT in int16. It gives a coarse result, and a fine one that saturates."""

import math
from dataclasses import dataclass

import numpy as np

from tflite_mel.lowering import dft_plans
from tflite_mel.lowering.dft_plans import DenseDft, DftPlan, FactoredDft, interleaved

from ..builder import Tensor
from . import frame_gain
from .int16_builder import BYTE_RATIO, Int16Builder, in_two_bytes
from .values import Frames

#: From the coarse range to the fine one.
RATIO = 32


@dataclass(frozen=True)
class Spectrum:
    """The DFT of each frame."""

    #: [rows, ranges, residues, 2, zones], with the real parts and then the imaginary ones.
    values: Tensor
    #: The coarse range's full scale.
    top: float
    #: The frequency bins, zone by zone.
    bins: np.ndarray
    gains: frame_gain.Gains


def int16_spectrum(
    g: Int16Builder, source: Frames, window: np.ndarray, n_fft: int, wanted: range, *, ranges: int = 2
) -> Spectrum:
    """The factored DFT of frames that are each brought to full scale. The window peaks at 1."""
    frames, plan, emphasis = source.rows, _cheapest_plan(n_fft, len(window), wanted, ranges), source.emphasis
    previous = g.concat([frames[:, :1], frames[:, :-1]]) if emphasis.coefficient else source.previous
    columns = plan.columns if isinstance(plan, FactoredDft) else 1
    window = np.pad(window, (0, plan.width - plan.length))
    column_limit = max(float(abs(window).reshape(-1, columns).sum(0).max()), 1.0) / frame_gain.HEADROOM
    # [residues, inputs, zones], and the raw bin of each output, [residues, zones].
    last, bins = _last_stage(plan)
    unit = column_limit if isinstance(plan, FactoredDft) else 1.0

    prepared = frame_gain.prepare(g, frames, previous, source.preemphasis or emphasis.coefficient, emphasis.remove_mean)
    # What an offset of 1 adds to each wanted bin.
    leakage = np.fft.fft(window, plan.n_fft)[bins] * np.isin(np.minimum(bins, plan.n_fft - bins), plan.wanted)
    leakage_peak = float(abs(leakage).max()) if prepared.minus_offset else 0.0
    # With its two lower words, the offset fills whole groups of four inputs.
    copies = max(math.ceil((leakage_peak / unit / frame_gain.HEADROOM + 2) / 4), 3) * 4 - 2
    offset_scale = max(leakage_peak / unit / copies, 2.0**-6)
    as_matrix = window.reshape(-1, columns)
    amplified = frame_gain.amplify(g, prepared, as_matrix, column_limit, offset_scale)
    if isinstance(plan, FactoredDft):
        x = _first_stage(g, amplified.frames, plan, frame_gain.row_peaks(as_matrix) / unit)
    else:
        x, last = amplified.frames.reshape(frames.shape[0], 1, -1, 1), last * frame_gain.row_peaks(as_matrix)

    # A row of x and a smaller copy meets both bytes of the weights. The same row over RATIO gives the coarse range.
    rows, top = x.shape[0], columns * column_limit + leakage_peak / offset_scale
    x = g.concat(g.split(x, len(last)), 1)
    factors = [1 / RATIO, 1 / RATIO / BYTE_RATIO, 1, 1 / BYTE_RATIO][-2 * ranges :]
    words = g.concat([g.times(x, factor) for factor in factors], 2).reshape(rows, len(last), ranges, -1)
    codes = np.concatenate(in_two_bytes(_side_by_side(last) * 127), 1)
    if offset := amplified.minus_offset:
        inputs = g.broadcast(_offset_inputs(g, offset, copies, ranges, x.top), (*words.shape[:3], copies + 2))
        offset_codes = _offset_weights(_side_by_side(-leakage[:, None] / offset_scale / unit) * 127, copies)
        words, codes = g.concat([words, inputs]), np.concatenate([codes, offset_codes], 1)

    step = unit * RATIO ** (ranges - 1) / top / 127 / x.top
    # The twiddles are folded in, a matrix for each residue, since a rotation of its own would round once more.
    matrices = codes * step
    parts = zip(g.split(words, len(matrices), 1), matrices, strict=True)
    z = g.concat([g.dense(part.reshape(-1, len(matrix)), matrix, 1.0, step=step) for part, matrix in parts])
    return Spectrum(z.reshape(rows, ranges, len(matrices), 2, -1), top, plan.bins, amplified.gains)


def _offset_inputs(g: Int16Builder, offset: Tensor, copies: int, ranges: int, top: float) -> Tensor:
    """[rows, 1, ranges, copies + 2]. Its weights are large and must be exact, so it comes often and in three words."""
    fine = np.append(np.ones(copies), [1 / BYTE_RATIO, 1 / BYTE_RATIO**2])
    # The coarse copies differ a little, or they would all round the same way.
    coarse = fine / RATIO + np.append(2 * np.arange(copies) + 1 - copies, [0, 0]) / 2**14
    factors = np.array([coarse, fine][-ranges:]) * top / offset.top
    return g.mul(offset.reshape(-1, 1, 1, 1), g.constant(factors, top / offset.top / 2**14), top)


def _offset_weights(codes: np.ndarray, copies: int) -> np.ndarray:
    """[residues, 1, outputs] to the int8 weights of those inputs."""
    whole = np.rint(codes)
    shares = (whole + np.arange(copies)[:, None]) // copies
    return np.concatenate([shares, *in_two_bytes((codes - whole) * BYTE_RATIO)], 1)


def _cheapest_plan(n_fft: int, length: int, wanted: range, ranges: int) -> DftPlan:
    plans = dft_plans.candidate_plans(n_fft, length, wanted, compact=False)
    # Adding the frame's halves would need a seventeenth bit.
    whole = [plan for plan in plans if isinstance(plan, DenseDft) or not plan.halved]
    return dft_plans.within_limit(min(whole, key=lambda plan: _instructions(plan, ranges)))


def _instructions(plan: DftPlan, ranges: int) -> float:
    """Roughly, for a frame on a Cortex-M4. Each op counts for more than it takes, as it also costs memory."""
    product, result, op = 2.4, 55, 4000
    if isinstance(plan, DenseDft):
        return ranges * 2 * len(plan.wanted) * (2 * plan.length * product + result)
    residues, outputs = len(plan.branches[0]), 2 * ranges * len(plan.bins)
    first = 2 * residues * plan.columns * (2 * plan.rows * product + 3 * result) + 40 * plan.width
    # Each result goes on through the magnitude, which costs several times what rounding it does.
    return first + outputs * (4 * plan.columns * product + 5 * result) + residues * op


def _first_stage(g: Int16Builder, frames: Tensor, plan: FactoredDft, row_weights: np.ndarray) -> Tensor:
    """[rows, samples] to [rows, 1, columns, 2 * residues]."""
    matrix = interleaved(plan.down(plan.branches[0])) * row_weights / frames.top
    step = float(abs(matrix).max()) / 127
    words = g.concat([frames, g.times(frames, 1 / BYTE_RATIO)]).reshape(-1, 2 * plan.rows, plan.columns, 1)
    return g.down_columns(words, np.vstack(in_two_bytes(matrix / step))[:, None], 1.0, step=step)


def _last_stage(plan: DftPlan) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(plan, DenseDft):
        return plan.matrix()[None], plan.bins[None]
    [residues] = plan.branches
    across = plan.across(residues).swapaxes(1, 2)
    return across.reshape(len(residues), 2 * plan.columns, -1), plan.unfolded_bins(residues)


def _side_by_side(matrix: np.ndarray) -> np.ndarray:
    return np.concatenate([matrix.real, matrix.imag], -1)
