"""Runs of IR ops that lean on float32's range or precision, and so need a form of their own."""

import numpy as np

from tflite_mel.ir import ops, stream_ops
from tflite_mel.ir.node import Node

_PRODUCTS = (
    ops.Combine("multiply"), ops.Combine("divide"), ops.Apply("square"), ops.Apply("rsqrt"),
    ops.Apply("reciprocal_or_one"),
)  # fmt: skip


def can_overflow(op: ops.Op) -> bool:
    """Returns whether the op's result can be too large for float16 where its inputs are not."""
    return op in _PRODUCTS or isinstance(op, ops.SignalPreemphasis | ops.FramePreemphasis)


def smooth_sqrt_of(node: Node) -> Node | None:
    """Returns `x`, if the node is `x * rsqrt(x + tiny)`, as `Signal.smooth_sqrt` writes it."""
    if node.op != ops.Combine("multiply") or node.inputs[1].op != ops.Apply("rsqrt"):
        return None
    x, [shifted] = node.inputs[0], node.inputs[1].inputs
    return x if isinstance(shifted.op, ops.Affine) and shifted.inputs == (x,) else None


def stand_in_for_zero(node: Node) -> float | None:
    """Returns the value, if the node replaces the zeros of its first input as `without_zeros` does."""
    if node.op != ops.Combine("add"):
        return None
    x, mark = node.inputs
    value = mark.op.constant_factor
    mark = mark if value is None else mark.inputs[0]
    for wanted in (ops.Apply("floor"), ops.Affine, ops.Clip, ops.Apply("abs")):
        if wanted not in (mark.op, type(mark.op)):
            return None
        [mark] = mark.inputs
    return float(1.0 if value is None else value) if mark is x else None


def is_infinite_mask(node: Node) -> bool:
    """Whether the node turns a padded run of ones into a number that stands for infinity."""
    if not np.all(node.op.constant_factor == 1e30) or not (padded := node.inputs[0]).op.time_window:
        return False
    return padded.inputs[0].op == ops.Clip(1, 1)


def whole_hops_of(floor: Node) -> tuple[Node, int, int] | None:
    """Returns `overrun`, `samples` and `hop`, if the node is a stream's `(samples - overrun) // hop`."""
    [quotient] = floor.inputs
    if not isinstance(op := quotient.op, ops.Affine):
        return None
    [overrun] = quotient.inputs
    if not isinstance(overrun.op, stream_ops.State) or overrun.shape:
        return None
    hop = round(-1 / float(op.factor))
    return overrun, round(float(op.shift) * hop - 0.5), hop
