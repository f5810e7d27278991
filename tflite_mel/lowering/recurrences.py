"""Ops that carry a state along time, written with no loop. Each round doubles the past steps that a step has summed."""

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing
from tflite_mel.lowering.array_ops import FloatOps, Lowering, Tensor
from tflite_mel.lowering.slicing import delayed, split_frames

#: A linear recurrence takes 2 ** 5 samples at a time, by matrices.
_BLOCK_DOUBLINGS = 5
_BLOCK = 2**_BLOCK_DOUBLINGS


def _decay(xp: FloatOps, op: ops.Decay, drive: Tensor, start: Tensor) -> Tensor:
    total, summed = xp.concat([start, drive], 1), 1
    while summed < min(op.memory, total.shape[1] or op.memory):
        total = total + delayed(xp, total, summed) * (1 - op.share) ** summed
        summed *= 2
    return total[:, 1:]


def _block_matrices(op: ops.Recurrence) -> list[np.ndarray]:
    """Returns the matrices that `_recurrence` takes, which are worked out in float64."""
    powers = [np.linalg.matrix_power(op.matrix[:-1, :-1], samples) for samples in range(_BLOCK)]
    to_state = np.array([op.matrix[-1, :-1] @ power for power in powers[::-1]])
    from_state = np.array([power @ op.matrix[:-1, -1] for power in powers]).T
    impulse = np.append(op.matrix[-1, -1], op.matrix[-1, :-1] @ from_state)
    within = np.array([np.pad(impulse, (sample, 0))[:_BLOCK] for sample in range(_BLOCK)])
    return [within, to_state, from_state, np.reshape(op.doublings[_BLOCK_DOUBLINGS:], (-1, *powers[0].shape))]


def _recurrence(xp: FloatOps, op: ops.Recurrence, x: Tensor, *others: Tensor) -> Tensor:
    """Each block's outputs follow from its own samples, and from the state at its start."""

    def times(steps: Tensor, matrix: Tensor) -> Tensor:
        return xp.reshape_batched(xp.matmul(xp.reshape(steps, -1, matrix.shape[0]), matrix), steps, matrix.shape[1])

    *start, within, to_state, from_state, doublings = others
    blocks = split_frames(xp, x, Framing(_BLOCK, _BLOCK, after=_BLOCK - 1))
    drive = times(blocks, to_state)
    states = xp.concat([*start, drive], 1) if start else xp.pad_time(drive, 1, 0)
    for number in range(len(doublings)):
        if states.shape[1] is None or 2**number < states.shape[1]:
            states = states + times(delayed(xp, states, 2**number), doublings[number])
    if not op.gives_state:
        return xp.trim_like(xp.reshape_batched(times(blocks, within) + times(states[:, :-1], from_state), x), x)
    whole, rest = divmod(x.shape[1], _BLOCK)
    if not rest:
        return states[:, whole:]
    carried = times(states[:, whole:-1], np.linalg.matrix_power(op.matrix[:-1, :-1], rest))
    return carried + times(blocks[:, whole:, :rest], to_state[-rest:])


LOWERINGS: dict[type[ops.Op], Lowering] = {
    ops.Decay: Lowering(_decay),
    ops.Recurrence: Lowering(_recurrence, _block_matrices),
}
