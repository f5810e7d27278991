"""The power spectrum for kernels with no vector lanes, such as TFLite Micro's. There every product counts.

It is the factoring of `dft_plans` in matrix products and plain arithmetic alone, since convolutions cost several
times as much for each product. Either matrix can be halved by a butterfly before it.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from tflite_mel.lowering import dft_plans
from tflite_mel.lowering.array_ops import FloatOps, Tensor
from tflite_mel.lowering.cost import Costs
from tflite_mel.lowering.dft_plans import DenseDft, FactoredDft

#: Adding or scaling one element, and transposing one, in multiply-adds.
_ARITHMETIC, _TRANSPOSE = 3.0, 1.6
_MANY_FRAMES = 16


@dataclass(frozen=True)
class ScalarDft:
    """A compact factored DFT, and which of its stages start with a butterfly."""

    factored: FactoredDft
    halves_first: bool
    halves_last: bool

    @property
    def residues(self) -> list[np.ndarray]:
        """The residues from the sum of the halves, and those from their difference. With no butterfly, all in one."""
        [residues] = self.factored.branches
        return [residues[::2], residues[1::2]] if self.halves_first else [residues]

    @property
    def zones(self) -> list[np.ndarray]:
        """The zones from the sum of the halves, and those from their difference. The two kinds alternate."""
        zones = np.array(self.factored.zones)
        if not self.halves_last:
            return [zones]
        zones = np.arange(zones[0] // 2 * 2, zones[-1] // 2 * 2 + 2)
        return [zones[self.harmonics(zones) % 2 == parity] for parity in (0, 1)]

    def harmonics(self, zones: np.ndarray) -> np.ndarray:
        """Returns the output of the DFT across the columns that holds each zone."""
        return np.where(zones % 2, self.factored.columns - 1 - zones // 2, zones // 2)

    @property
    def bins(self) -> np.ndarray:
        """The frequency bin in each column of the result."""
        plan, harmonics = self.factored, self.harmonics(np.stack(self.zones, 1))
        bins = (np.concatenate(self.residues)[:, None] + plan.period * harmonics[:, None, :]).ravel()
        return np.minimum(bins, plan.n_fft - bins)

    def cost(self, costs: Costs) -> float:
        """Returns the cost of one frame."""
        plan = self.factored
        values = 2 * plan.columns * len(plan.branches[0])
        rows = plan.period // 2 if self.halves_first else plan.rows
        first = costs.matmul(rows, values) + self.halves_first * ((_ARITHMETIC + 3) * plan.n_fft + 10 * costs.op)
        last = costs.matmul(2 * plan.columns // len(self.zones), 2 * len(self.bins))
        last += self.halves_last * ((_ARITHMETIC + 2) * values + 9 * costs.op)
        moved = (_ARITHMETIC + _TRANSPOSE) * plan.width + (3 * _ARITHMETIC + 2 * _TRANSPOSE) * values
        return first + last + moved + 3 * _ARITHMETIC * len(self.bins) + 14 * costs.op


def cheapest_plan(n_fft: int, length: int, wanted: range, costs: Costs) -> DenseDft | ScalarDft:
    """Returns the plan that the cost model finds cheapest."""
    dense, plans = DenseDft(n_fft, length, wanted), []
    for plan in dft_plans.candidate_plans(n_fft, length, wanted, compact=True):
        if isinstance(plan, FactoredDft) and not plan.halved:
            can_halve = plan.period % 2 == 0 and 2 * plan.rows > plan.period, plan.columns % 2 == 0
            plans += [ScalarDft(plan, *each) for each in itertools.product(*({False, can} for can in can_halve))]
    best = min(plans, key=lambda plan: plan.cost(costs), default=None)
    if best and best.cost(costs) < costs.matmul(length, 2 * len(wanted)) + costs.weight * dense.weights:
        dft_plans.within_limit(best.factored)
        return best
    dft_plans.within_limit(dense)
    return dense


def in_groups(xp: FloatOps, frames: Tensor) -> list[Tensor]:
    """Splits [batch, frames, length] into two groups of rows. One at a time, they need less memory."""
    # A reshape would copy them all, so a single clip is cut as it is.
    rows = frames if frames.shape[0] == 1 else xp.reshape(frames, 1, -1, frames.shape[2])
    count = rows.shape[1] or 0
    return [rows] if count < _MANY_FRAMES else [rows[:, : count // 2], rows[:, count // 2 :]]


def scalar_power(xp: FloatOps, rows: Tensor, window: np.ndarray, scalar: ScalarDft) -> Tensor:
    """Returns the power of [rows, length] as [rows, bins], in the order of `scalar.bins`."""
    plan, residues = scalar.factored, np.concatenate(scalar.residues)
    if filler := plan.width - plan.length:
        # The window's zeros do the padding, for which Micro's own kernel is slow.
        rows, window = xp.concat([rows, rows[:, :filler]]), np.pad(window, (0, filler))
    columns = xp.reshape(xp.transpose(xp.reshape(rows * window, -1, plan.rows, plan.columns), 0, 2, 1), -1, plan.rows)
    branches = _butterfly(xp, columns, plan.period // 2) if scalar.halves_first else [columns]
    matrices = [plan.down(each)[: x.shape[1]] for x, each in zip(branches, scalar.residues, strict=True)]
    real, imaginary = (
        xp.reshape(_products(xp, branches, matrices, part), -1, plan.columns, len(residues))
        for part in ("real", "imag")
    )

    # Three shears make a rotation, with fewer products and less memory than a complex product. Counting the columns
    # from the middle keeps its angle under a quarter turn, and changes only each bin's phase.
    angles = -2 * np.pi / plan.n_fft * np.outer(np.arange(plan.columns) - plan.columns // 2, residues)
    real = real + imaginary * -np.tan(angles / 2)
    imaginary = imaginary + real * np.sin(angles)
    real = real + imaginary * -np.tan(angles / 2)

    x = xp.transpose(xp.reshape(xp.concat([real, imaginary]), -1, 2 * plan.columns, len(residues)), 0, 2, 1)
    x = xp.reshape(x, -1, 2 * plan.columns)
    branches = _butterfly(xp, x, plan.columns) if scalar.halves_last else [x]
    turns = [np.outer(np.arange(branches[0].shape[1] // 2), scalar.harmonics(zones)) for zones in scalar.zones]
    # A row for a column's real part, and then one for its imaginary part.
    matrices = [np.kron(np.exp(-2j * np.pi * (each % plan.columns) / plan.columns), [[1], [1j]]) for each in turns]
    real, imaginary = (xp.unary("square", _products(xp, branches, matrices, part)) for part in ("real", "imag"))
    power = xp.reshape(real + imaginary, -1, len(residues) * len(branches), len(scalar.zones[0]))
    return xp.reshape(xp.transpose(power, 0, 2, 1), -1, len(scalar.bins))


def _butterfly(xp: FloatOps, rows: Tensor, half: int) -> list[Tensor]:
    """Returns the sum and the difference of each row's halves. The second may be short, as if zeros followed."""
    shared = rows.shape[1] - half
    first, second = rows[:, :shared], rows[:, half:]
    rest = [rows[:, shared:half]] if shared < half else []
    both = [first + second, first - second]
    return [xp.concat([x, *rest]) for x in both]


def _products(xp: FloatOps, branches: list[Tensor], matrices: list[np.ndarray], part: str) -> Tensor:
    """Multiplies each branch by the real or the imaginary part of its matrix, and joins the products."""
    return xp.concat([xp.matmul(x, getattr(matrix, part)) for x, matrix in zip(branches, matrices, strict=True)])
