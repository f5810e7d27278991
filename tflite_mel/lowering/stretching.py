"""The ops that spread a clip over another number of steps, as matrix products."""

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing
from tflite_mel.lowering.array_ops import FloatOps, Lowering, Tensor
from tflite_mel.lowering.slicing import split_frames
from tflite_mel.lowering.spectrum import as_rows, matmul_in_runs

#: One output at a time would leave the vector lanes idle.
_OUTPUTS_AT_ONCE = 16


def _block_of(op: ops.ChangeRate) -> int:
    return -(-_OUTPUTS_AT_ONCE // op.change.up) * op.change.up


def _rate_matrices(op: ops.ChangeRate) -> list[np.ndarray]:
    change, block = op.change, _block_of(op)
    return [change.matrix(change.inputs_for(block), block), *(change.start_correction or ())]


def _change_rate(xp: FloatOps, op: ops.ChangeRate, x: Tensor, matrix: Tensor, *correction: Tensor) -> Tensor:
    """One matrix makes a block of outputs from a window of inputs."""
    up, down, block = op.change.up, op.change.down, _block_of(op)
    inputs, hop = op.change.inputs_for(block), block * down // up
    corrected = correction[1].shape[1] if correction else 0
    # However short the clip is, the blocks go on past the outputs that are corrected.
    windows = Framing(len(inputs), hop, -inputs.start, inputs.stop + (corrected // block + 1) * hop)
    result = xp.reshape_batched(matmul_in_runs(xp, as_rows(xp, split_frames(xp, x, windows)), matrix), x)
    if correction:
        weights, shapes = correction
        head = xp.trim(xp.pad_time(xp.at_most(x, len(weights)), 0, len(weights)), len(weights))
        first = xp.trim(result, corrected) + xp.matmul(xp.matmul(head, weights), shapes)
        result = xp.concat([first, result[:, corrected:]], 1)
    if op.change.stops_at_nearest and down > 2:
        result = xp.pad_time(_in_ratio(xp, result, x, up, down, (down - 1) // 2), 0, 1)
    return _in_ratio(xp, result, x, up, down, 0)


def _in_ratio(xp: FloatOps, x: Tensor, like: Tensor, up: int, down: int, skipped: int) -> Tensor:
    if like.shape[1] is None:
        return xp.trim_in_ratio(x, like, up, down, skipped=skipped)
    return xp.trim(x, -(-(like.shape[1] * up - skipped) // down))


def _step_matrix(xp: FloatOps, op: ops.StepMatrix, x: Tensor, matrix: Tensor) -> Tensor:
    sums = xp.matmul(as_rows(xp, xp.transpose(xp.trim(x, len(matrix)), 0, 2, 1)), matrix)
    return xp.transpose(xp.reshape(sums, -1, x.shape[2], op.steps), 0, 2, 1)


def _weighted_steps(xp: FloatOps, op: ops.WeightedSteps, x: Tensor, weights: Tensor) -> Tensor:
    return xp.product(xp.transpose(weights, 0, 2, 1), x)


LOWERINGS: dict[type[ops.Op], Lowering] = {
    ops.ChangeRate: Lowering(_change_rate, _rate_matrices),
    ops.StepMatrix: Lowering(_step_matrix, lambda op: [op.values()]),
    ops.WeightedSteps: Lowering(_weighted_steps),
}
