"""The DFT as matrices: one dense matrix, or two small ones with a rotation between them."""

from dataclasses import dataclass

import numpy as np

from tflite_mel.constants.cost import OP, PASS, WEIGHT, matmul_cost


def _roots(products: np.ndarray, n: int) -> np.ndarray:
    # Reducing the whole number first keeps the angle exact.
    return np.exp(-2j * np.pi * (products % n) / n)


@dataclass(frozen=True)
class DenseDft:
    """Every wanted bin straight from every sample."""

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
        return 2 * matmul_cost(self.length, len(self.wanted)) + WEIGHT * self.weights + 3 * PASS * len(self.wanted)

    def matrix(self) -> np.ndarray:
        """Complex, [length, bins]."""
        return _roots(np.outer(np.arange(self.length), self.bins), self.n_fft)


@dataclass(frozen=True)
class FactoredDft:
    """One Cooley-Tukey step, on the frame written as a table with `columns` columns.

    With `period = n_fft / columns`, a DFT down each column sorts the bins by their residue modulo the
    period. After a rotation, a DFT across the columns tells apart the bins of one residue. A real signal
    needs only the residues up to half the period: the bins past Nyquist mirror those that are missing.
    """

    n_fft: int
    length: int
    wanted: range
    columns: int

    @property
    def period(self) -> int:
        return self.n_fft // self.columns

    @property
    def rows(self) -> int:
        """A window shorter than n_fft leaves out the rows that are all zero."""
        return -(-self.length // self.columns)

    @property
    def width(self) -> int:
        return self.rows * self.columns

    @property
    def residues(self) -> int:
        return self.period // 2 + 1

    @property
    def zones(self) -> range:
        """Zone `z` holds the bins from `z` to `z + 1` half-periods. Only those with a wanted bin are computed."""
        first = min(2 * self.wanted[0] // self.period, self.columns - 1)
        return range(first, max(first + 1, -(-2 * self.wanted[-1] // self.period)))

    @property
    def _multiples(self) -> np.ndarray:
        """For each zone, the periods that its bins lie above their residue. Odd zones come from past Nyquist."""
        zones = np.array(self.zones)
        return np.where(zones % 2, self.columns - 1 - zones // 2, zones // 2)

    @property
    def unfolded_bins(self) -> np.ndarray:
        """[zones, residues], from 0 to n_fft."""
        return self._multiples[:, None] * self.period + np.arange(self.residues)

    @property
    def bins(self) -> np.ndarray:
        """The frequency bin in each column of the result, zone by zone, so that a mel band's bins stay together."""
        return np.minimum(self.unfolded_bins, self.n_fft - self.unfolded_bins).ravel()

    @property
    def weights(self) -> int:
        return 2 * self.residues * (self.rows + 2 * self.columns) + 4 * self.columns * len(self.zones)

    @property
    def cost(self) -> float:
        down = self.columns * matmul_cost(self.rows, 2 * self.residues)
        across = 2 * self.residues * matmul_cost(2 * self.columns, len(self.zones))
        moved = 2 * self.width + 6 * self.residues * self.columns + 4 * self.residues * len(self.zones)
        return down + across + PASS * moved + WEIGHT * self.weights + 6 * OP

    def down(self) -> np.ndarray:
        """Complex, [rows, residues]."""
        return _roots(np.outer(np.arange(self.rows), np.arange(self.residues)), self.period)

    def twiddles(self) -> np.ndarray:
        """Complex, [residues, columns]."""
        return _roots(np.outer(np.arange(self.residues), np.arange(self.columns)), self.n_fft)

    def across(self) -> np.ndarray:
        """Complex, [columns, zones]."""
        return _roots(np.outer(np.arange(self.columns), self._multiples), self.columns)


DftPlan = DenseDft | FactoredDft


def candidate_plans(n_fft: int, length: int, wanted: range) -> list[DftPlan]:
    """The ways to get the wanted bins of frames of `length` samples."""
    factors = [n for n in range(2, min(length, n_fft // 2)) if n_fft % n == 0]
    return [DenseDft(n_fft, length, wanted), *(FactoredDft(n_fft, length, wanted, n) for n in factors)]


def bins_used_by(matrix: np.ndarray) -> range:
    used = np.flatnonzero(matrix.any(1))
    return range(used[0], used[-1] + 1) if len(used) else range(1)


def fold_frame_steps(matrix: np.ndarray, window: np.ndarray, preemphasis: float, remove_mean: bool) -> np.ndarray:
    """Mean removal, pre-emphasis and the window are linear in the frame, so a dense matrix can take them all in."""
    windowed = matrix * window[:, None]
    folded = windowed.copy()
    folded[:-1] -= preemphasis * windowed[1:]
    folded[0] -= preemphasis * windowed[0]
    return folded - folded.mean(0) if remove_mean else folded
