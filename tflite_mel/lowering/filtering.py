"""Filters along time, in ops that have no loop."""

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing
from tflite_mel.lowering.array_ops import FloatOps, Tensor
from tflite_mel.lowering.slicing import pad_edges, split_frames
from tflite_mel.lowering.spectrum import as_rows, matmul_in_runs

_OUTPUTS_PER_BLOCK = 32


def emphasise(x: Tensor, previous: Tensor, coefficient: float, centred: Tensor | None = None) -> Tensor:
    """`x - coefficient * previous`, or the same of `centred`, which is `x` less its mean.

    The difference of neighbours is exact in float32, so this form leaves no rounding noise at the level of
    the low frequencies that it removes.
    """
    return (x - previous) * coefficient + (x if centred is None else centred) * (1 - coefficient)


def delayed(xp: FloatOps, x: Tensor, steps: int) -> Tensor:
    """Shifted along time, with zeros coming in."""
    return xp.pad_time(x, steps, 0)[:, :-steps]


def decay(xp: FloatOps, drive: Tensor, start: Tensor, smooth: ops.Smooth) -> Tensor:
    """`m[t] = (1 - share) * m[t - 1] + drive[t]`. Each round doubles the past steps that a step has summed."""
    total, summed = xp.concat([start, drive], 1), 1
    while summed < min(smooth.memory, total.shape[1] or smooth.memory):
        total = total + delayed(xp, total, summed) * (1 - smooth.share) ** summed
        summed *= 2
    return total[:, 1:]


def filter_bands(xp: FloatOps, x: Tensor, op: ops.Filter) -> Tensor:
    """Of [batch, frames, bands], as a depthwise convolution."""
    framing, bands = op.framing, x.shape[2]
    padded = pad_edges(xp, x, framing.before, framing.after, framing.pad_mode)
    picture = xp.reshape_batched(padded, padded, 1, bands)
    sums = xp.depthwise(picture, np.tile(op.taps[:, None, None], (1, 1, bands)))
    return xp.reshape_batched(sums, x, bands)[:, :: framing.hop]


def filter_samples(xp: FloatOps, x: Tensor, op: ops.Filter) -> Tensor:
    """A convolution with one output would leave the vector lanes idle, so a matrix makes a block of outputs at once."""
    framing, block, hop = op.framing, _OUTPUTS_PER_BLOCK, op.framing.hop
    if framing.pad_mode != "zeros":
        x, framing = pad_edges(xp, x, framing.before, framing.after, framing.pad_mode), Framing(framing.length, hop)
    matrix = np.stack([np.pad(op.taps, (hop * i, hop * (block - 1 - i))) for i in range(block)], 1)
    blocks = Framing(len(matrix), hop * block, framing.before, framing.after + hop * (block - 1))
    rows = as_rows(xp, split_frames(xp, x, blocks))
    # Taken round the sums, an offset adds no rounding noise to them.
    offset, gain = xp.reduce("mean", rows, [1]), op.taps.sum()
    sums = matmul_in_runs(xp, rows - offset, matrix) + (offset if np.isclose(gain, 1, 1e-12) else offset * gain)
    # The last block may be only partly wanted.
    as_many = pad_edges(xp, x, 0, framing.before + framing.after + 1 - framing.length, "zeros")[:, ::hop]
    return xp.trim_like(xp.reshape_batched(sums, x), as_many)


def reflect_repeatedly(xp: FloatOps, x: Tensor, amount: int) -> Tensor:
    """Pads both ends of a signal that may be shorter than the padding, which then reflects it again and again."""
    if x.shape[1] is not None:
        while amount:
            step = min(amount, max(1, x.shape[1] - 1))
            x, amount = pad_edges(xp, x, step, step, "reflect" if x.shape[1] > 1 else "edge"), amount - step
        return x
    last = xp.reshape(xp.count(x), 1) - 1
    period = last * 2
    phase = xp.binary("modulo", np.arange(1.0, amount + 1), xp.binary("maximum", period, 1.0))
    inward = xp.binary("minimum", phase, period - phase)
    return xp.concat([xp.reverse_time(xp.take(x, inward, 1)), x, xp.take(x, last - inward, 1)], 1)
