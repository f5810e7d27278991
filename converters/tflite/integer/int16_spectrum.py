"""The DFT in int16. It gives a coarse result, and a fine one that saturates."""

from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.lowering import dft_plans
from tflite_mel.lowering.dft_plans import DenseDft, DftPlan, FactoredDft, interleaved

from ..builder import Tensor
from . import frame_gain
from .difference import Choice, difference, reached_samples
from .emphasis import Prepared, prepare, with_correction
from .int16_builder import BYTE_RATIO, Int16Builder, in_two_bytes
from .offset import Leakage, Offset, leaks_weakly, separate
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
    #: Which frames are differenced. It is None if none can be.
    choice: Choice | None


def int16_spectrum(
    g: Int16Builder,
    source: Frames,
    window: np.ndarray,
    n_fft: int,
    wanted: range,
    *,
    ranges: int = 2,
    differences: bool = False,
) -> Spectrum:
    """Returns the factored DFT of frames that are each brought to full scale. The window peaks at 1.

    With `differences`, a frame whose loudest sound is low gives the DFT of its first difference.
    """
    places = reached_samples(window) if differences else range(len(window))
    frames, plan = source.rows, _cheapest_plan(n_fft, len(places), wanted, ranges)
    if source.previous and not window[0]:
        # A stream's buffer has nothing before its first sample, and that jump would hold the frame's gain down.
        source = replace(source, previous=g.concat([frames[:, :1], source.previous[:, 1:]]))
    whole, plain, offset = _prepared(g, source, sets_offset_aside=leaks_weakly(window, n_fft, wanted))
    columns = plan.columns if isinstance(plan, FactoredDft) else 1
    window = np.pad(window, (0, plan.width))[places.start :][: plan.width]
    column_limit = max(float(abs(window).reshape(-1, columns).sum(0).max()), 1.0) / frame_gain.HEADROOM
    # [residues, inputs, zones], and the raw bin of each output, [residues, zones].
    last, bins = _last_stage(plan)
    unit = column_limit if isinstance(plan, FactoredDft) else 1.0
    is_wanted = np.isin(np.minimum(bins, n_fft - bins), plan.wanted)
    of_offset = np.fft.fft(np.bincount(np.arange(plan.width) % n_fft, window, n_fft))[bins] * is_wanted
    leakage = Leakage.of(of_offset / unit, frame_gain.HEADROOM)

    if abs(of_offset).max() < 1e-9 * abs(window).sum() and offset:
        # It reaches no wanted bin, as from bin 2 on under a Hann window of `n_fft` samples.
        whole = plain = with_correction(g, replace(plain, activity=plain.peak), plain.correction)
        offset = None
    parts = difference(g, whole, plain, places) if differences else None
    amplified = frame_gain.amplify(g, parts or plain, offset, leakage.scale, window.reshape(-1, columns), column_limit)
    x, peaks = amplified.frames, amplified.row_weights
    if isinstance(plan, FactoredDft):
        x = _first_stage(g, x, plan, peaks / unit)
    else:
        x, last = x.reshape(frames.shape[0], 1, -1, 1), last * peaks

    # A row of x and a smaller copy meets both bytes of the weights. The same row over RATIO gives the coarse range.
    rows, top = x.shape[0], columns * column_limit + (abs(of_offset).max() / leakage.scale if offset else 0)
    x = g.concat(g.split(x, len(last)), 1)
    factors = [1 / RATIO, 1 / RATIO / BYTE_RATIO, 1, 1 / BYTE_RATIO][-2 * ranges :]
    words = g.concat([g.times(x, factor) for factor in factors], 2).reshape(rows, len(last), ranges, -1)
    codes = np.concatenate(in_two_bytes(_side_by_side(last) * 127), 1)
    if amplified.offset:
        inputs = leakage.inputs(g, amplified.offset, factors[::2], x.top)
        words = g.concat([words, g.broadcast(inputs, (*words.shape[:3], inputs.shape[3]))])
        codes = np.concatenate([codes, leakage.weights()], 1)

    step = unit * RATIO ** (ranges - 1) / top / 127 / x.top
    # The twiddles are folded in, a matrix for each residue, since a rotation of its own would round once more.
    matrices = codes * step
    pairs = zip(g.split(words, len(matrices), 1), matrices, strict=True)
    z = g.concat([g.dense(part.reshape(-1, len(matrix)), matrix, 1.0, step=step) for part, matrix in pairs])
    return Spectrum(
        z.reshape(rows, ranges, len(matrices), 2, -1), top, plan.bins, amplified.gains, parts.choice if parts else None
    )


def _prepared(g: Int16Builder, source: Frames, *, sets_offset_aside: bool) -> tuple[Prepared, Prepared, Offset | None]:
    """Returns the frames after their linear steps, the same without any offset that is set aside, and that offset."""
    emphasis = source.emphasis
    if sets_offset_aside and not (source.previous or emphasis.coefficient or emphasis.remove_mean):
        whole, plain, offset = separate(g, source.rows)
        return with_correction(g, whole, source.rest), with_correction(g, plain, source.rest), offset
    prepared = prepare(g, source)
    return prepared, prepared, None


def _cheapest_plan(n_fft: int, length: int, wanted: range, ranges: int) -> DftPlan:
    plans = dft_plans.candidate_plans(n_fft, length, wanted, compact=False)
    # Adding the frame's halves would need a seventeenth bit.
    whole = [plan for plan in plans if isinstance(plan, DenseDft) or not plan.halved]
    return dft_plans.within_limit(min(whole, key=lambda plan: _instructions(plan, ranges)))


def _instructions(plan: DftPlan, ranges: int) -> float:
    """Estimates a frame's instructions on a Cortex-M4. An op counts for more than it takes, as it costs memory."""
    product, result, op = 2.4, 55, 4000
    if isinstance(plan, DenseDft):
        return ranges * 2 * len(plan.wanted) * (2 * plan.length * product + result)
    residues, outputs = len(plan.branches[0]), 2 * ranges * len(plan.bins)
    first = 2 * residues * plan.columns * (2 * plan.rows * product + 3 * result) + 40 * plan.width
    # Each result goes on through the magnitude, which costs several times what rounding it does.
    return first + outputs * (4 * plan.columns * product + 5 * result) + residues * op


def _first_stage(g: Int16Builder, frames: Tensor, plan: FactoredDft, row_weights: np.ndarray) -> Tensor:
    """Transforms down the columns, from [rows, samples] to [rows, 1, columns, 2 * residues]."""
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
