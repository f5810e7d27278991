"""Pre-emphasis and mean removal on int16 frames, with none of their results rounded away."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..builder import Tensor
from .int16_builder import Int16Builder

#: The range of a correction that holds what a first, rounded result lost.
_FINE = 2.0**-12


@dataclass(frozen=True)
class Prepared:
    """Frames as rows, with their linear steps done: `(main + correction) * unit`."""

    main: Tensor
    unit: int
    correction: Tensor | None
    #: [rows, 1]: how far `main` reaches from zero.
    peak: Tensor
    #: [rows, 1 or 2]. Their sum is zero only for a frame whose spectrum is exactly zero.
    activity: Tensor


def prepare(
    g: Int16Builder, frames: Tensor, previous: Tensor | None, coefficient: float, remove_mean: bool
) -> Prepared:
    """Does the linear steps of frames. Where there is pre-emphasis, `previous` holds each sample's predecessor."""
    length = frames.shape[1]
    if previous is None and not remove_mean:
        peak = row_peak(g, frames)
        return Prepared(frames, 1, None, peak, peak)

    # Pre-emphasis takes 30 dB off the low frequencies, so its result needs more than 16 bits.
    numerator, denominator = _as_fraction(coefficient)
    terms = [(frames, denominator), *([(previous, -numerator)] if previous else [])]
    if remove_mean:
        mean = g.dense(frames, np.full((length, 1), 1 / length), 1.0, step=1 / length)
        means = g.broadcast(mean, frames.shape)
        terms.append((means, numerator - denominator))
    # The accumulator still has exactly what rounding the first result lost.
    main = _weighted_sum(g, terms, 2 * denominator, 1.0)
    correction = _weighted_sum(g, [*terms, (main, -2 * denominator)], 2 * denominator, _FINE)
    if not remove_mean:
        return Prepared(main, 2, correction, row_peak(g, main), row_peak(g, g.concat([frames, terms[1][0][:, :1]])))
    if share := (1 - numerator / denominator) / 2 / length:
        weights = np.repeat([-share, share], length)[:, None]
        rest = g.dense(g.concat([frames, means]), weights, max(_FINE, abs(share) / 100), step=abs(share))
        correction = g.add(correction, rest)
    # With its mean removed, a frame is silent if its highest value and minus its lowest add up to zero.
    return Prepared(main, 2, correction, row_peak(g, main), extremes_of(g, frames))


def extremes_of(g: Int16Builder, x: Tensor) -> Tensor:
    """Returns each row's highest value and minus its lowest, as [rows, 2]."""
    rows, length = x.shape
    return g.row_max(g.concat([x, g.scaled(x, -1)]).reshape(rows, 2, length)).reshape(rows, 2)


def row_peak(g: Int16Builder, x: Tensor) -> Tensor:
    """Returns each row's largest magnitude, as [rows, 1]."""
    return g.row_max(g.concat([x, g.scaled(x, -1)]))


def _as_fraction(coefficient: float) -> tuple[int, int]:
    """Returns the coefficient as whole numbers, which are exact weights. Usual ones such as 0.97 fit in 8 bits."""
    fractions = (Fraction(coefficient).limit_denominator(127 * copies) for copies in range(1, 64))
    fraction = next(each for each in fractions if abs(each - coefficient) <= 2.0**-13)
    # A small denominator would ask the kernel for a larger multiplier than it has.
    factor = -(-32 // fraction.denominator)
    return fraction.numerator * factor, fraction.denominator * factor


def _weighted_sum(g: Int16Builder, terms: Sequence[tuple[Tensor, int]], divisor: int, top: float) -> Tensor:
    """Sums the terms value by value. A term whose weight is too large for int8 comes several times."""
    parts = [(x, (weight + i) // n) for x, weight in terms for n in [-(-abs(weight) // 127)] for i in range(n)]
    # A few values in each row share the cost of starting it.
    width = next(n for n in (4, 3, 5, 2, 1) if terms[0][0].size % n == 0)
    matrix = np.vstack([np.eye(width) * weight / divisor for _, weight in parts])
    rows = g.concat([x.reshape(-1, width) for x, _ in parts])
    return g.dense(rows, matrix, top, step=1 / divisor).reshape(*terms[0][0].shape)
