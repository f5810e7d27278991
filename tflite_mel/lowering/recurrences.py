"""Ops that carry a state along time, written with no loop. Each round doubles the past steps that a step has summed."""

from tflite_mel.ir import ops
from tflite_mel.lowering.array_ops import FloatOps, Lowering, Tensor
from tflite_mel.lowering.slicing import delayed


def _decay(xp: FloatOps, op: ops.Decay, drive: Tensor, start: Tensor) -> Tensor:
    total, summed = xp.concat([start, drive], 1), 1
    while summed < min(op.memory, total.shape[1] or op.memory):
        total = total + delayed(xp, total, summed) * (1 - op.share) ** summed
        summed *= 2
    return total[:, 1:]


LOWERINGS: dict[type[ops.Op], Lowering] = {ops.Decay: Lowering(_decay)}
