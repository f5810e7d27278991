"""Filters along time, in ops that have no loop."""

from dataclasses import replace

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing, PadMode
from tflite_mel.lowering.array_ops import FloatOps, Tensor
from tflite_mel.lowering.slicing import delayed, pad_edges, split_frames
from tflite_mel.lowering.spectrum import as_rows, matmul_in_runs

_OUTPUTS_PER_BLOCK = 32


def _emphasised(x: Tensor, previous: Tensor, coefficient: float, centred: Tensor | None = None) -> Tensor:
    """Returns `x - coefficient * previous`, or the same of `centred`, which is `x` less its mean.

    The difference of neighbours is exact in float32, so this form leaves no rounding noise at the level of
    the low frequencies that it removes.
    """
    return (x - previous) * coefficient + (x if centred is None else centred) * (1 - coefficient)


def signal_preemphasis(xp: FloatOps, op: ops.SignalPreemphasis, x: Tensor, before: Tensor = None) -> Tensor:
    """Pre-emphasises [batch, samples]. The sample `before` the first is zero unless it is given."""
    previous = delayed(xp, x, 1) if before is None else xp.concat([before, x])[:, :-1]
    emphasised = _emphasised(x, previous, op.coefficient)
    return xp.concat([x[:, :1] * 3 - x[:, 1:2], emphasised[:, 1:]]) if op.extrapolates else emphasised


def frame_preemphasis(xp: FloatOps, op: ops.FramePreemphasis | None, x: Tensor) -> Tensor:
    """Applies the op, if there is one, along the last axis."""
    if op is None:
        return x
    centred = x - xp.reduce("mean", x, [len(x.shape) - 1]) if op.remove_mean else x
    return _emphasised(x, xp.concat([x[..., :1], x[..., :-1]]), op.coefficient, centred) if op.coefficient else centred


def weighted_sums(xp: FloatOps, op: ops.Filter, x: Tensor) -> Tensor:
    """Filters samples or bands, in the way that suits them and the kernels."""
    framing = op.framing
    if len(op.taps) == 1:
        kept = pad_edges(xp, x, framing.before, framing.after, framing.pad_mode)[:, :: framing.hop]
        return kept if op.taps[0] == 1 else kept * op.taps[0]
    if len(x.shape) == 2:
        return _filter_samples(xp, x, op)
    return (_filter_by_shifts if xp.costs.is_scalar else _filter_bands)(xp, x, op)


def _filter_bands(xp: FloatOps, x: Tensor, op: ops.Filter) -> Tensor:
    """Filters [batch, frames, bands] by a depthwise convolution."""
    framing, bands = op.framing, x.shape[2]
    padded = pad_edges(xp, x, framing.before, framing.after, framing.pad_mode)
    picture = xp.reshape_batched(padded, padded, 1, bands)
    sums = xp.depthwise(picture, np.tile(op.taps[:, None, None], (1, 1, bands)))
    return xp.reshape_batched(sums, x, bands)[:, :: framing.hop]


def _filter_by_shifts(xp: FloatOps, x: Tensor, op: ops.Filter) -> Tensor:
    """Filters bands by a sum of shifted copies. Taps that mirror each other share one product."""
    framing, taps = op.framing, op.taps
    padded, last = pad_edges(xp, x, framing.before, framing.after, framing.pad_mode), len(taps) - 1
    least, total, done = 1e-12 * abs(taps).max(), None, set()

    def shifted(index: int) -> Tensor:
        return padded[:, index : index - last or None : framing.hop]

    for index, tap in enumerate(taps):
        if abs(tap) < least or index in done:
            continue
        term, mirror = shifted(index), last - index
        if mirror > index and abs(abs(taps[mirror]) - abs(tap)) <= least:
            term = term + shifted(mirror) if taps[mirror] * tap > 0 else term - shifted(mirror)
            done.add(mirror)
        total = term * tap if total is None else total + term * tap
    return total


def block_matrix(op: ops.Filter) -> np.ndarray:
    """Returns the matrix from a run of steps to a block of the filter's outputs."""
    block, hop = _OUTPUTS_PER_BLOCK, op.framing.hop
    return np.stack([np.pad(op.taps, (hop * i, hop * (block - 1 - i))) for i in range(block)], 1)


def _filter_samples(xp: FloatOps, x: Tensor, op: ops.Filter) -> Tensor:
    """A convolution with one output would leave the vector lanes idle, so a matrix makes a block of outputs at once."""
    framing, block, hop = op.framing, _OUTPUTS_PER_BLOCK, op.framing.hop
    if framing.pad_mode != "zeros":
        x, framing = pad_edges(xp, x, framing.before, framing.after, framing.pad_mode), Framing(framing.length, hop)
    matrix = block_matrix(op)
    blocks = Framing(len(matrix), hop * block, framing.before, framing.after + hop * (block - 1))
    rows = as_rows(xp, split_frames(xp, x, blocks))
    # Taken round the sums, an offset adds no rounding noise to them.
    offset, gain = xp.reduce("mean", rows, [1]), op.taps.sum()
    is_folded = xp.costs.is_scalar and np.allclose(op.taps, op.taps[::-1], rtol=0, atol=1e-12)
    product = _folded_product if is_folded else matmul_in_runs
    sums = product(xp, rows - offset, matrix) + (offset if np.isclose(gain, 1, 1e-12) else offset * gain)
    # The last block may be only partly wanted.
    as_many = pad_edges(xp, x, 0, framing.before + framing.after + 1 - framing.length, "zeros")[:, ::hop]
    return xp.trim_like(xp.reshape_batched(sums, x), as_many)


def _folded_product(xp: FloatOps, rows: Tensor, matrix: np.ndarray) -> Tensor:
    """Multiplies with half the products. The matrix must look the same upside down, as a symmetric filter's does."""
    half, outputs = -(-len(matrix) // 2), matrix.shape[1] // 2
    own, mirrored = matrix[:half, :outputs] / 2, matrix[:half, ::-1][:, :outputs] / 2
    # A middle sample is in both halves.
    once = np.where(np.arange(half) < len(matrix) // 2, 1, 0.5)[:, None]
    front, back = rows[:, :half], xp.reverse_time(rows[:, -half:])
    even = matmul_in_runs(xp, front + back, (own + mirrored) * once)
    odd = matmul_in_runs(xp, front - back, own - mirrored)
    return xp.concat([even + odd, xp.reverse_time(even - odd)])


def pad(xp: FloatOps, op: ops.Pad, x: Tensor) -> Tensor:
    """Returns `x` with the op's edges."""
    framing, amount = op.framing, max(op.framing.before, op.framing.after)
    if op.repeats and framing.pad_mode in ("reflect", "symmetric"):
        x = mirror_repeatedly(xp, x, amount, framing.pad_mode)
        framing = replace(framing, before=framing.before - amount, after=framing.after - amount)
    return pad_edges(xp, x, framing.before, framing.after, framing.pad_mode)


def mirrored_if_centred(xp: FloatOps, x: Tensor, op: ops.Frame) -> tuple[Tensor, Framing]:
    """Mirrors the edges of centred frames, which may be longer than the clip. Returns the framing that is left."""
    if not (op.is_centred and op.framing.pad_mode == "reflect"):
        return x, op.framing
    return mirror_repeatedly(xp, x, op.framing.before, "reflect"), Framing(op.framing.length, op.framing.hop)


def mirror_repeatedly(xp: FloatOps, x: Tensor, amount: int, mode: PadMode) -> Tensor:
    """Pads both ends of a signal that may be shorter than the padding, which then mirrors it again and again."""
    repeats_end = int(mode == "symmetric")
    if x.shape[1] is not None:
        while amount:
            step = min(amount, max(1, x.shape[1] - 1 + repeats_end))
            x, amount = pad_edges(xp, x, step, step, mode if x.shape[1] > 1 else "edge"), amount - step
        return x
    last = xp.reshape(xp.count(x), 1) - 1
    period = last * 2 + 2 if repeats_end else last * 2
    phase = xp.binary("modulo", np.arange(1.0, amount + 1) - repeats_end, xp.binary("maximum", period, 1.0))
    inward = xp.binary("minimum", phase, (period - 1 if repeats_end else period) - phase)
    return xp.concat([xp.reverse_time(xp.take(x, inward, 1)), x, xp.take(x, last - inward, 1)], 1)
