"""Takes a frame's offset round the DFT, whose rounding would otherwise be relative to it.

The offset's own spectrum is the window's, so it joins the DFT's last sums as further inputs with exact weights.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..builder import Tensor
from .emphasis import Prepared, extremes_of
from .flags import gated, is_at_most
from .int16_builder import BYTE_RATIO, Int16Builder, in_two_bytes

#: Up to this share of the window's sum in any wanted bin, an offset's weights are exact enough.
_WEAK_LEAKAGE = 0.02


def leaks_weakly(window: np.ndarray, n_fft: int, wanted: range) -> bool:
    """Whether an offset lies outside the wanted bins, so that it can be set aside."""
    return bool(abs(np.fft.rfft(window, n_fft))[wanted].max() < _WEAK_LEAKAGE * abs(window).sum())


@dataclass(frozen=True)
class Offset:
    """What was taken off each frame."""

    #: [rows, 1]: the offset negated, and its magnitude.
    negated: Tensor
    size: Tensor


def separate(g: Int16Builder, frames: Tensor) -> tuple[Prepared, Prepared, Offset]:
    """Returns the frames as they are, the frames without their offsets, and the offsets.

    Only a frame that stays on one side of zero has an offset, which is its mean. Taking that off cannot overflow.
    """
    extremes, length = extremes_of(g, frames), frames.shape[1]
    is_one_sided = g.row_max(is_at_most(g, extremes, np.eye(2), np.zeros(2)))
    negated = gated(g, g.dense(frames, np.full((length, 1), -1 / length), 1.0, step=1 / length), is_one_sided)
    # Each pair is a highest value and minus a lowest: of the frame, of the rest, and of the offset.
    weights = [[1, 0, 1, 0, 0, 0], [0, 1, 0, 1, 0, 0], [0, 0, 1, -1, 1, -1]]
    pairs = g.dense(g.concat([extremes, negated]), weights, 1.0, step=1).reshape(-1, 3, 2)
    peak, rest, size = g.split(g.row_max(pairs).reshape(-1, 3), 3)
    return (
        Prepared(frames, 1, None, peak, peak),
        Prepared(g.add(frames, negated), 1, None, rest, peak),
        Offset(negated, size),
    )


@dataclass(frozen=True)
class Leakage:
    """What an offset of 1 adds to each of the DFT's results, [residues, zones], in the unit of its last stage."""

    values: np.ndarray
    #: The offset's weights are large and must be exact, so it comes so many times, and in two lower words.
    copies: int

    @classmethod
    def of(cls, values: np.ndarray, headroom: float) -> "Leakage":
        """With its two lower words, the offset fills whole groups of four inputs."""
        return cls(values, max(math.ceil((float(abs(values).max()) / headroom + 2) / 4), 3) * 4 - 2)

    @property
    def scale(self) -> float:
        """An amplified offset has a full scale of one over this."""
        return max(float(abs(self.values).max()) / self.copies, 2.0**-6)

    def inputs(self, g: Int16Builder, offset: Tensor, range_factors: list[float], top: float) -> Tensor:
        """Returns the amplified offset as [rows, 1, ranges, copies + 2]."""
        words = np.append(np.ones(self.copies), [1 / BYTE_RATIO, 1 / BYTE_RATIO**2])
        # The copies for a coarser range differ a little, or they would all round the same way.
        spread = np.append(2 * np.arange(self.copies) + 1 - self.copies, [0, 0]) / 2**14
        factors = np.array([words * factor + spread * (factor < 1) for factor in range_factors]) * top / offset.top
        return g.mul(offset.reshape(-1, 1, 1, 1), g.constant(factors, top / offset.top / 2**14), top)

    def weights(self) -> np.ndarray:
        """Returns the int8 weights of those inputs, as [residues, copies + 2, real and imaginary parts]."""
        codes = -np.concatenate([self.values.real, self.values.imag], -1)[:, None] / self.scale * 127
        whole = np.rint(codes)
        shares = (whole + np.arange(self.copies)[:, None]) // self.copies
        return np.concatenate([shares, *in_two_bytes((codes - whole) * BYTE_RATIO)], 1)
