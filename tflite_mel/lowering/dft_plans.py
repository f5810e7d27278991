"""The DFT as matrices: one dense matrix, or two small ones with a rotation between them."""

from dataclasses import dataclass

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.ir import ops
from tflite_mel.lowering.cost import XNNPACK

MAX_WEIGHTS = 2**25


def _roots(products: np.ndarray, n: int) -> np.ndarray:
    # Reducing the whole number first keeps the angle exact.
    return np.exp(-2j * np.pi * (products % n) / n)


@dataclass(frozen=True)
class DenseDft:
    """A DFT that makes every wanted bin straight from every sample."""

    n_fft: int
    length: int
    wanted: range

    @property
    def width(self) -> int:
        """The samples of a frame that the transform takes."""
        return self.length

    @property
    def bins(self) -> np.ndarray:
        """The frequency bin in each column of the result."""
        return np.array(self.wanted)

    @property
    def weights(self) -> int:
        return 2 * self.length * len(self.wanted)

    @property
    def cost(self) -> float:
        return (
            2 * XNNPACK.matmul(self.length, len(self.wanted))
            + XNNPACK.weight * self.weights
            + 3 * XNNPACK.move * len(self.wanted)
        )

    def matrix(self) -> np.ndarray:
        """Returns the complex matrix, [length, bins]."""
        return _roots(np.outer(np.arange(self.length), self.bins), self.n_fft)

    def matrix_for(self, op: ops.PowerSpectrum) -> np.ndarray:
        """Returns `matrix()` with the op's window, pre-emphasis and mean removal in it, since all are linear."""
        windowed = self.matrix() * np.reshape(op.window, (-1, 1))
        if not op.emphasis:
            return windowed
        matrix = windowed.copy()
        matrix[:-1] -= op.emphasis.coefficient * windowed[1:]
        matrix[0] -= op.emphasis.coefficient * windowed[0]
        return matrix - matrix.mean(0) if op.emphasis.remove_mean else matrix


@dataclass(frozen=True)
class FactoredDft:
    """One Cooley-Tukey step, on the frame written as a matrix with `columns` columns.

    With `period = n_fft / columns`, a DFT down each column sorts the bins by their residue modulo the
    period. After a rotation, a DFT across the columns tells apart the bins of one residue. A real signal
    needs only the residues up to half the period: the bins past Nyquist mirror those that are missing.
    """

    n_fft: int
    length: int
    wanted: range
    columns: int
    #: Add and subtract the frame's halves first. The sum gives the even residues and the difference the odd
    #: ones, each from half the rows.
    halved: bool = False
    #: Share one last matrix among the residues, after a rotation of its own. That is a little slower than a
    #: matrix for each, but a fraction of the size, and needs no grouped convolution.
    compact: bool = True

    @property
    def period(self) -> int:
        return self.n_fft // self.columns

    @property
    def rows(self) -> int:
        """A window shorter than n_fft leaves out the rows that are all zero."""
        return self.period // 2 if self.halved else -(-self.length // self.columns)

    @property
    def width(self) -> int:
        return self.n_fft if self.halved else self.rows * self.columns

    @property
    def is_paired(self) -> bool:
        """Residues 0 and period / 2 are both real, so they can share one complex slot if bin 0 is not wanted."""
        return not self.compact and self.period % (4 if self.halved else 2) == 0 and self.wanted[0] > 0

    @property
    def branches(self) -> list[np.ndarray]:
        """The residues, in the sets that are computed together."""
        residues = np.arange(self.period // 2 + 1 - self.is_paired)
        return [residues[::2], residues[1::2]] if self.halved else [residues]

    @property
    def zones(self) -> range:
        """Zone `z` holds the bins from `z` to `z + 1` half-periods. Only those with a wanted bin are computed."""
        first = min((2 * self.wanted[0] - self.is_paired) // self.period, self.columns - 1)
        return range(first, max(first + 1, -(-2 * self.wanted[-1] // self.period)))

    def unfolded_bins(self, residues: np.ndarray) -> np.ndarray:
        """Returns the bins from 0 to n_fft, as [residues, zones]. Odd zones come from past Nyquist."""
        zones = np.array(self.zones)
        bins = residues[:, None] + self.period * np.where(zones % 2, self.columns - 1 - zones // 2, zones // 2)
        return np.where(self.is_paired & (residues[:, None] == 0), (zones + 1) * self.period // 2, bins)

    @property
    def bins(self) -> np.ndarray:
        """The frequency bin in each column of the result, zone by zone, so that a mel band's bins stay together."""
        bins = self.unfolded_bins(np.concatenate(self.branches)).T.ravel()
        return np.minimum(bins, self.n_fft - bins)

    @property
    def weights(self) -> int:
        residues, last = sum(map(len, self.branches)), 4 * self.columns * len(self.zones)
        return 2 * residues * self.rows + (4 * residues * self.columns + last if self.compact else residues * last)

    @property
    def cost(self) -> float:
        residues = sum(map(len, self.branches))
        down = sum(self.columns * XNNPACK.matmul(self.rows, 2 * len(branch)) for branch in self.branches)
        across = 2 * residues * XNNPACK.matmul(2 * self.columns, len(self.zones))
        moved = (2 + 2 * self.halved) * self.width + (self.width > self.length) * self.width
        moved += residues * ((2 + 4 * self.compact) * self.columns + (4 + self.halved) * len(self.zones))
        return (
            down + across + XNNPACK.move * moved + XNNPACK.weight * self.weights + 8 * XNNPACK.op * len(self.branches)
        )

    def down(self, residues: np.ndarray) -> np.ndarray:
        """Returns the complex matrix of the DFT down the columns, [rows, residues]."""
        matrix = _roots(np.outer(np.arange(self.rows), residues), self.period)
        return matrix + 1j * np.outer((-1) ** np.arange(self.rows), self.is_paired & (residues == 0))

    def across(self, residues: np.ndarray) -> np.ndarray:
        """Returns complex [residues, 2, columns, zones]: the weights on a column's real and imaginary parts."""
        bins = self.unfolded_bins(residues)[:, None, :]
        roots = _roots(np.arange(self.columns)[:, None] * bins, self.n_fft)
        is_pair, is_first = self.is_paired & (residues == 0)[:, None, None], bins % self.period == 0
        return np.stack([np.where(is_pair, is_first, 1) * roots, np.where(is_pair, ~is_first, 1j) * roots], 1)

    def twiddles(self, residues: np.ndarray) -> np.ndarray:
        """Returns complex [residues, columns]. In a compact plan, they turn residue 0's `across` into the others'."""
        return _roots(np.outer(residues, np.arange(self.columns)), self.n_fft)


DftPlan = DenseDft | FactoredDft


def candidate_plans(n_fft: int, length: int, wanted: range, *, compact: bool) -> list[DftPlan]:
    """Returns the ways to get the wanted bins of frames of `length` samples."""
    plans: list[DftPlan] = [DenseDft(n_fft, length, wanted)]
    for columns in range(2, min(length, n_fft // 2)):
        if n_fft % columns == 0:
            can_halve = n_fft % (2 * columns) == 0 and 2 * length > n_fft
            plans += [
                FactoredDft(n_fft, length, wanted, columns, halved, shared)
                for halved in {False, can_halve}
                for shared in {True, compact}
            ]
    return plans


def cheapest_plan(n_fft: int, length: int, wanted: range, *, compact: bool) -> DftPlan:
    """Returns the plan that the cost model finds cheapest."""
    return within_limit(min(candidate_plans(n_fft, length, wanted, compact=compact), key=lambda plan: plan.cost))


def within_limit(plan: DftPlan) -> DftPlan:
    """Refuses a plan whose matrices would be huge, before they are made."""
    if plan.weights > MAX_WEIGHTS:
        raise MelError(
            f"An n_fft of {plan.n_fft} has no small factors, so its DFT would take over {4 * MAX_WEIGHTS >> 20} MB. "
            "Use one such as a power of two."
        )
    return plan


def bins_used_by(matrix: np.ndarray) -> range:
    """Returns the rows from the first that is not all zeros to the last."""
    used = np.flatnonzero(matrix.any(1))
    return range(used[0], used[-1] + 1) if len(used) else range(1)


def interleaved(matrix: np.ndarray) -> np.ndarray:
    """Returns each complex column as a real and an imaginary one."""
    return np.stack([matrix.real, matrix.imag], -1).reshape(*matrix.shape[:-1], -1)
