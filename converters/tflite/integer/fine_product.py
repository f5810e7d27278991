"""A matrix product whose weights have 21 bits, and whose result is exact to a thousandth of an int16's step.

A weight is three bytes, `high + middle / 128 + low / 128**2`. One sum takes the large terms, and is made twice: once
rounded, and once less that result, which leaves what the rounding lost. Another sum takes the small terms.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..builder import Tensor
from .emphasis import FINE
from .int16_builder import BYTE_RATIO, Int16Builder, in_two_bytes
from .values import Samples

#: The small terms add up to less than this many steps of the result, for any sound that is not made to fit the weights.
_LARGEST_REST = 32


class Digits(NamedTuple):
    """The words that meet a weight's bytes, as [rows, samples, words]."""

    #: These meet the high byte and the middle one.
    large: Tensor
    #: These meet the low byte, the middle one and, if the samples have a rest, the high one.
    small: Tensor

    @classmethod
    def of(cls, g: Int16Builder, samples: Samples) -> "Digits":
        """Returns the words of samples that are [rows, samples]."""
        x, rest = samples.x, samples.rest
        upper = g.times(x, 1 / BYTE_RATIO)
        lower = g.times(g.add(x, g.times(upper, -BYTE_RATIO)), BYTE_RATIO)
        small = [x, lower]
        if rest:
            small = [x, g.add(lower, g.mul(rest, g.constant(BYTE_RATIO), x.top))]
            small.append(g.mul(rest, g.constant(BYTE_RATIO**2), x.top))
        return cls(*(g.concat([g.with_last_axis(word) for word in words]) for words in ([x, upper], small)))


def product(g: Int16Builder, digits: Digits, matrices: Sequence[tuple[int, np.ndarray]]) -> Samples:
    """Multiplies each row by the matrices, each from its own first sample on, and lays the results side by side."""
    top, sums = _LARGEST_REST / g.full, []
    for first, matrix in matrices:
        large, small = (_columns(words, first, len(matrix)) for words in digits)
        step = 1 / math.floor(127 / max(abs(matrix).max() * 1.01, 1))
        # The running sums are rounded, so that no phase of a filter turns an offset or hum into a tone.
        codes = np.diff(np.rint(np.cumsum(matrix, 0) / step * BYTE_RATIO**2), axis=0, prepend=0)
        high = np.rint(codes / BYTE_RATIO**2)
        middle, low = in_two_bytes(codes / BYTE_RATIO - high * BYTE_RATIO)
        of_large = np.stack([high, middle], 1).reshape(large.shape[1], -1) * step
        of_small = np.stack([low, middle, high][: digits.small.shape[2]], 1).reshape(small.shape[1], -1)
        rounded = g.dense(large, of_large, 1.0, step=step)
        lost = g.dense(g.concat([large, rounded]), np.vstack([of_large, -np.eye(matrix.shape[1])]), FINE, step=step)
        sums.append((rounded, lost, g.dense(small, of_small * step / BYTE_RATIO**2, top, step=step / BYTE_RATIO**2)))
    rounded, lost, of_small_terms = map(g.concat, zip(*sums, strict=True))
    carry = g.add(lost, of_small_terms, 1.0)
    return Samples(g.add(rounded, carry), rest=g.add(lost, g.add(of_small_terms, g.scaled(carry, -1), FINE)))


def _columns(words: Tensor, first: int, count: int) -> Tensor:
    rows, _, each = words.shape
    return words.reshape(rows, -1)[:, first * each : (first + count) * each]
