"""Ops that carry a state along time, written with no loop. Each round doubles the past steps that a step has summed."""

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing
from tflite_mel.lowering.array_ops import FloatOps, Lowering, Tensor
from tflite_mel.lowering.slicing import delayed, split_frames

#: A linear recurrence takes 2 ** 5 samples at a time, by matrices.
_BLOCK_DOUBLINGS = 5
_BLOCK = 2**_BLOCK_DOUBLINGS
#: A state that takes over 2 ** 6 blocks to fade is corrected for its rounding.
_SLOW_DOUBLINGS = 7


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
    doublings = np.reshape(op.doublings[_BLOCK_DOUBLINGS:], (-1, *powers[0].shape))
    return [within, to_state, from_state, doublings, _change_over(op, _BLOCK)]


def _change_over(op: ops.Recurrence, samples: int) -> np.ndarray:
    """Returns the matrix from a state to its change. For a slow state, float32 holds that better."""
    return np.linalg.matrix_power(op.matrix[:-1, :-1], samples) - np.eye(len(op.matrix) - 1)


def _recurrence(xp: FloatOps, op: ops.Recurrence, x: Tensor, *others: Tensor) -> Tensor:
    """Each block's outputs follow from its own samples, and from the state at its start."""

    def times(steps: Tensor, matrix: Tensor) -> Tensor:
        return xp.reshape_batched(xp.matmul(xp.reshape(steps, -1, matrix.shape[0]), matrix), steps, matrix.shape[1])

    def carried(states: Tensor) -> Tensor:
        for number in range(len(doublings)):
            if states.shape[1] is None or 2**number < states.shape[1]:
                states = states + times(delayed(xp, states, 2**number), doublings[number])
        return states

    *start, within, to_state, from_state, doublings, change = others
    blocks = split_frames(xp, x, Framing(_BLOCK, _BLOCK, after=_BLOCK - 1))
    drive = times(blocks, to_state)
    parts = [states := carried(xp.concat([*start, drive], 1) if start else xp.pad_time(drive, 1, 0))]
    if len(doublings) >= _SLOW_DOUBLINGS:
        # A slow state's rounding would be a step at each block. Its neighbours' difference is exact, and shows it.
        missed = (states[:, :-1] - states[:, 1:]) + (times(states[:, :-1], change) + drive)
        parts.insert(0, carried(xp.pad_time(missed, 1, 0)))
    if not op.gives_state:
        outputs = sum((times(part[:, :-1], from_state) for part in parts), times(blocks, within))
        return xp.trim_like(xp.reshape_batched(outputs, x), x)
    whole, rest = divmod(x.shape[1], _BLOCK)
    terms = [part[:, whole : whole + 1] for part in parts]
    if rest:
        terms.insert(0, times(terms[-1], _change_over(op, rest)) + times(blocks[:, whole:, :rest], to_state[-rest:]))
    return sum(terms[1:], terms[0])


LOWERINGS: dict[type[ops.Op], Lowering] = {
    ops.Decay: Lowering(_decay),
    ops.Recurrence: Lowering(_recurrence, _block_matrices),
}
