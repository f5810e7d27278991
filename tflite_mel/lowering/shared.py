"""The ops that are written alike in a .tflite, TensorFlow, PyTorch and JAX. A signal is [batch, steps, *shape]."""

import math
import operator

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.channels import Channel
from tflite_mel.lowering import complex_spectra, filtering, lengths, order, recurrences, slicing
from tflite_mel.lowering.array_ops import FloatOps, Lowering, Tensor
from tflite_mel.lowering.stretching import LOWERINGS as STRETCHING

_ARITHMETIC = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}


def unless_neutral(constant: ops.Constant, neutral: float) -> ops.Constant | None:
    """Returns a factor or a shift, or None if it changes nothing and so needs no operation."""
    return constant if np.any(constant != neutral) else None


def _affine(xp: FloatOps, op: ops.Affine, x: Tensor, factor: Tensor, shift: Tensor) -> Tensor:
    x = x if factor is None else x * factor
    return x if shift is None else x + shift


def combine(xp: FloatOps, op: ops.Combine, a: Tensor, b: Tensor) -> Tensor:
    """Combines two signals value by value. One with fewer axes serves all the bands of the other."""
    rank = max(len(a.shape), len(b.shape))
    a, b = _with_rank(xp, a, rank), _with_rank(xp, b, rank)
    return _ARITHMETIC[op.operator](a, b) if op.operator in _ARITHMETIC else xp.binary(op.operator, a, b)


def _with_rank(xp: FloatOps, x: Tensor, rank: int) -> Tensor:
    ones = [1] * (rank - len(x.shape))
    if isinstance(x, np.ndarray):
        return x.reshape(*x.shape, *ones)
    return xp.reshape_batched(x, x, *x.shape[2:], *ones) if ones else x


LOWERINGS: dict[type[ops.Op], Lowering] = {
    **complex_spectra.LOWERINGS,
    **order.LOWERINGS,
    **recurrences.LOWERINGS,
    **STRETCHING,
    Channel: Lowering(lambda xp, op, x: xp.reshape_batched(x[:, :, op.index : op.index + 1], x)),
    ops.Affine: Lowering(_affine, lambda op: [unless_neutral(op.factor, 1), unless_neutral(op.shift, 0)]),
    ops.Arrange: Lowering(lambda xp, op, x: slicing.arrange(xp, x, op.layout)),
    ops.BandMax: Lowering(lambda xp, op, x: xp.reduce("max", x, [2])),
    ops.Bands: Lowering(lambda xp, op, x: x[:, :, op.start : op.stop]),
    ops.Clip: Lowering(lambda xp, op, x: xp.clip(x, op.low, op.high)),
    ops.Combine: Lowering(combine),
    ops.Concat: Lowering(lambda xp, op, *parts: xp.concat(parts)),
    ops.Count: Lowering(lambda xp, op, x: xp.count(x)),
    ops.Flatten: Lowering(lambda xp, op, x: xp.reshape_batched(x, x, math.prod(x.shape[2:]))),
    ops.Limit: Lowering(lambda xp, op, x: xp.at_most(x, op.steps)),
    ops.Pad: Lowering(filtering.pad),
    ops.PadToMultiple: Lowering(lengths.pad_to_multiple),
    ops.Reduce: Lowering(lambda xp, op, x: xp.reduce(op.function, x, range(1, len(x.shape) if op.over_bands else 2))),
    ops.SignalPreemphasis: Lowering(filtering.signal_preemphasis),
    ops.TrimLike: Lowering(lambda xp, op, x, like: xp.trim_like(x, like)),
}
