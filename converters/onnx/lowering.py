"""What ONNX writes in another way than a float .tflite: the DFT and the logarithm.

The factored DFT has the frames along the last axis, where it is two matrix products with no transpose between them.
`lowering/dft_plans.py` explains the factoring.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.lowering.array_ops import Lowering
from tflite_mel.lowering.dft_plans import DenseDft, DftPlan, FactoredDft, candidate_plans, within_limit
from tflite_mel.lowering.floats import FloatLowering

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
        xp, [residues], zones = self._xp, plan.branches, len(plan.zones)
        # The last sample fills the places past the frame's end, where the window is zero.
        places = np.minimum(np.arange(plan.width), plan.length - 1).reshape(plan.rows, plan.columns).T
        x = xp.take(xp.transpose(rows, 1, 0), places, 0)  # [columns, rows, frames]
        x = xp.product(_down(xp, window, plan), x)  # [columns, 2 * residues, frames]
        across = plan.across(np.zeros(1, int))[0].transpose(2, 1, 0).reshape(zones, -1)
        x = xp.reshape(x, 2 * plan.columns, -1)
        real, imaginary = (xp.product(xp.floats(part), x) for part in (across.real, across.imag))
        power = xp.reshape(real * real + imaginary * imaginary, zones * len(residues), -1)
        return xp.transpose(power, 1, 0)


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
