"""What ONNX writes in another way than a float .tflite: the DFT and the logarithm.

The factored DFT has the frames along the last axis, where it is two matrix products with no transpose between them.
`lowering/dft_plans.py` explains the factoring.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.node import Node
from tflite_mel.lowering import filtering, slicing
from tflite_mel.lowering.array_ops import Lowering
from tflite_mel.lowering.dft_plans import DenseDft, DftPlan, FactoredDft, candidate_plans, within_limit
from tflite_mel.lowering.floats import FloatLowering
from tflite_mel.lowering.spectrum import as_rows

from .builder import Builder
from .nodes import Tensor

#: Writing one value of a product and reading it again takes as long as so many multiply-adds.
_MOVE = 12


def _log(xp: Builder, op: ops.Log, x: Tensor) -> Tensor:
    """Takes the logarithm so that all of a silent clip gets one value.

    ONNX Runtime rounds a tensor's last few values differently, and a normalisation would magnify that into noise.
    """
    argument = xp.clip(x + op.offset if op.offset else x, op.floor, None)
    result = xp.unary("log", argument)
    if op.floor and op.floor >= op.offset:
        lowest = np.float32(np.log(op.floor))
        return xp.clip(result, float(lowest + abs(np.spacing(lowest))), None) if lowest else result
    if op.offset > 0 and op.offset != 1:
        return xp.where_equal(argument, xp.floats(op.offset), xp.floats(np.log(op.offset)), result)
    return result


class OnnxLowering(FloatLowering):
    """Writes a graph as the float .tflite has it, apart from the DFT and the logarithm."""

    _xp: Builder
    lowerings: ClassVar[Mapping[type[ops.Op], Lowering]] = {**FloatLowering.lowerings, ops.Log: Lowering(_log)}

    def _plan(self, n_fft: int, length: int, wanted: range) -> DftPlan:
        plans = candidate_plans(n_fft, length, wanted, compact=True)
        return within_limit(min((plan for plan in plans if not getattr(plan, "halved", False)), key=_cost))

    def _factored_power(self, rows: Tensor, window: np.ndarray, plan: FactoredDft) -> Tensor:
        xp = self._xp
        # The last sample fills the places past the frame's end, where the window is zero.
        places = np.minimum(np.arange(plan.width), plan.length - 1).reshape(plan.rows, plan.columns).T
        columns = xp.take(xp.transpose(rows, 1, 0), places, 0)  # [columns, rows, frames]
        return _power(xp, xp.reshape(xp.product(_down(xp, window, plan), columns), 1, 2 * plan.columns, -1), plan)

    def _power_of_samples(self, frames: Node, window: np.ndarray, plan: FactoredDft) -> Tensor | None:
        """If a hop is whole rows of a frame's matrix, a Conv with a group for each column needs no frames."""
        if not isinstance(frames.op, ops.Frame) or (hop := frames.op.framing.hop) % plan.columns or hop > plan.length:
            return None
        xp, length = self._xp, plan.length
        samples, taps, rows_a_hop = self(frames.inputs[0]), -(-length // hop), hop // plan.columns
        samples = slicing.pad(xp, *filtering.mirrored_if_centred(xp, samples, frames.op))
        hops = xp.transpose(slicing.split_frames(xp, samples, Framing(hop, hop, after=taps * hop - length)), 0, 2, 1)
        columns = xp.take(hops, np.arange(hop).reshape(rows_a_hop, -1).T.ravel(), 1)  # [batch, hop, hops]
        down = xp.pad_time(xp.reshape(_down(xp, window, plan), -1, plan.rows), 0, taps * rows_a_hop - plan.rows)
        kernel = xp.transpose(xp.reshape(down, -1, taps, rows_a_hop), 0, 2, 1)
        shape = (columns.shape[0], kernel.shape[0], columns.shape[2] and columns.shape[2] - taps + 1)
        x = xp.op("Conv", [columns, kernel], shape, group=plan.columns, kernel_shape=[taps])
        return _power(xp, xp.reshape_like(x, x, 2 * plan.columns, -1), plan)


def _power(xp: Builder, x: Tensor, plan: FactoredDft) -> Tensor:
    """Does the DFT across the columns of [batch, 2 * columns, residues * frames]. Returns the power as [rows, bins]."""
    across = plan.across(np.zeros(1, int))[0].transpose(2, 1, 0).reshape(len(plan.zones), -1)
    real, imaginary = (xp.product(xp.floats(part), x) for part in (across.real, across.imag))
    power = real * real + imaginary * imaginary
    return as_rows(xp, xp.transpose(xp.reshape_like(power, power, len(plan.bins), -1), 0, 2, 1))


def _down(xp: Builder, window: np.ndarray, plan: FactoredDft) -> Tensor:
    """Returns a matrix for each column that applies the window, the DFT down that column and its rotation.

    The file holds only those three factors. A runtime multiplies them out once, as it loads the model.
    """
    [residues] = plan.branches
    down, twiddles = np.tile(plan.down(residues).T, (2, 1)), plan.twiddles(residues).T[:, :, None]
    # The real part of `-1j * z` is the imaginary part of `z`.
    twiddles = np.concatenate([twiddles, -1j * twiddles], 1)
    windows = np.pad(window, (0, plan.width - plan.length)).reshape(plan.rows, plan.columns).T[:, None]
    return (xp.floats(twiddles.real) * down.real - xp.floats(twiddles.imag) * down.imag) * windows


def _cost(plan: DftPlan) -> float:
    """Returns the multiply-adds for one frame."""
    if isinstance(plan, DenseDft):
        return 2 * len(plan.wanted) * (plan.length + _MOVE)
    parts = 2 * len(plan.branches[0])
    down, across = plan.columns * (plan.rows + _MOVE), len(plan.zones) * (2 * plan.columns + 3 * _MOVE)
    return parts * (down + across) + 4 * _MOVE * plan.width
