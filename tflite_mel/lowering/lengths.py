"""The ops that give a clip of any length another length."""

from typing import Any

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.lowering.array_ops import FloatOps, Tensor
from tflite_mel.lowering.slicing import fit, pad_edges


def pad_to_multiple(xp: FloatOps, op: ops.PadToMultiple, x: Tensor) -> Tensor:
    """Pads by slices alone, so that every size is known once the tensors are allocated."""
    multiple, least = op.rounding.multiple, op.rounding.least
    if x.shape[1] is not None:
        return pad_edges(xp, x, 0, op.rounding.up(x.shape[1]) - x.shape[1], op.pad_mode)
    # One step for each multiple in the result, counted from as far before the clip as makes `least` one too.
    front = -least % multiple
    marks = xp.pad_time(x[:, least::multiple], 0, (front + least) // multiple)
    padded = xp.pad_time(pad_edges(xp, x, 0, max(least, multiple) - 1, op.pad_mode), front, 0)
    return xp.trim_like(padded, marks, multiple)[:, front:]


def pad_or_trim(xp: FloatOps, op: ops.PadOrTrim, x: Tensor) -> Tensor:
    """Brings `x` to the op's length."""
    if op.repeats:
        return repeat(xp, op, x)
    fitted = fit(xp, x, op.steps)
    if not op.value or (x.shape[1] or 0) >= op.steps:
        return fitted
    # The value is added to the new steps alone. Added to all and taken off again, it would round weak ones away.
    return fitted + (op.value - fit(xp, xp.clip(x[:, :, :1], op.value, op.value), op.steps))


def repeat(xp: FloatOps, op: ops.PadOrTrim, x: Tensor) -> Tensor:
    """Brings [batch, samples] to the op's length, with copies of itself after it."""
    if (samples := x.shape[1]) is not None:
        goal = op.steps if op.padding == "fill" or samples > op.steps else op.steps // samples * samples
        while x.shape[1] < goal:
            x = xp.concat([x, x], 1)
        return fit(xp, xp.trim(x, goal), op.steps)
    # The positions are a sum of two short constants, which keeps the file small.
    side, count = int(np.ceil(np.sqrt(op.steps))), xp.count(x)
    starts = xp.binary("maximum", np.arange(side)[:, None] * float(side), count * -1)
    positions = xp.reshape(starts + np.arange(side, dtype=float)[None], 1, side * side)[:, : op.steps]
    sources = xp.binary("modulo", positions, count)
    copies = xp.trim(xp.take(x, xp.reshape(sources, op.steps), 1), op.steps)
    if op.padding == "fill":
        return copies
    # A copy is kept if it is the first, or ends in time.
    room = xp.binary("maximum", op.steps - count, 0.0) - (positions - sources)
    return copies * xp.binary("minimum", xp.binary("maximum", room + 1, 0.0), 1.0)


def resize(xp: FloatOps, op: ops.Resize, x: Tensor) -> Tensor:
    """Stretches [batch, frames, bands] to the op's number of frames."""
    count = xp.count(x)
    maths: Any = _Constants if isinstance(count, np.ndarray) else xp
    places = maths.binary("maximum", count * ((np.arange(op.steps)[None] + 0.5) / op.steps) - 0.5, 0.0)
    before = maths.unary("floor", places)
    after = maths.binary("minimum", before + 1, count - 1)
    early, late = (xp.trim(xp.take(x, maths.reshape(index, op.steps), 1), op.steps) for index in (before, after))
    return early + (late - early) * maths.reshape(places - before, 1, op.steps, 1)


class _Constants:
    """The same ops, where a known length makes their results constants."""

    @staticmethod
    def unary(function: str, x: np.ndarray) -> np.ndarray:
        return getattr(np, function)(x)

    @staticmethod
    def binary(operator: str, a: np.ndarray, b: np.ndarray | float) -> np.ndarray:
        return getattr(np, operator)(a, b)

    @staticmethod
    def reshape(x: np.ndarray, *shape: int) -> np.ndarray:
        return x.reshape(shape)
