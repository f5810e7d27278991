"""Integer arithmetic on whole numbers that are held in float32."""

import functools
import operator
from collections.abc import Iterable

import numpy as np

from tflite_mel.lowering.array_ops import FloatOps, Tensor


def total(terms: Iterable[Tensor]) -> Tensor:
    """Adds the terms in the order given."""
    return functools.reduce(operator.add, terms)


def shifted(x: Tensor, bits: int) -> Tensor:
    """Returns `x * 2 ** bits`."""
    return x * 2.0**bits if bits else x


class Exact:
    """Arithmetic on whole numbers in float32. Each method is exact within the bounds that it names."""

    def __init__(self, xp: FloatOps) -> None:
        self.xp = xp

    def floor(self, x: Tensor) -> Tensor:
        """Rounds down."""
        return self.xp.unary("floor", x)

    def nearest(self, x: Tensor) -> Tensor:
        """Rounds to the nearest whole number, and a tie either way."""
        return self.xp.unary("round", x)

    def maximum(self, x: Tensor, other: Tensor) -> Tensor:
        """Returns the larger of each two."""
        return self.xp.binary("maximum", x, other)

    def minimum(self, x: Tensor, other: Tensor) -> Tensor:
        """Returns the smaller of each two."""
        return self.xp.binary("minimum", x, other)

    def is_positive(self, x: Tensor) -> Tensor:
        """Returns 1 for a positive whole number, and 0 for any other."""
        return self.minimum(self.maximum(x, 0.0), 1.0)

    def times(self, x: Tensor, matrix: np.ndarray) -> Tensor:
        """Multiplies each run of the last axis by the matrix. The terms must add up in any order without rounding."""
        product = self.xp.matmul(self.xp.reshape(x, -1, len(matrix)), matrix)
        return self.xp.reshape(product, -1, *x.shape[1:-1], x.shape[-1] // len(matrix) * matrix.shape[1])

    def shifted_sum(self, whole: Tensor, rest: Tensor, bits: int, *, rounds: bool = False) -> Tensor:
        """Returns `(whole + rest) >> bits`, where only the fraction of `rest` would make the sum too wide."""
        x = whole + self.floor(rest)
        return self.floor(shifted(x + 2.0 ** (bits - 1) if rounds else x, -bits))

    def product_over_1024(self, x: Tensor, y: Tensor) -> Tensor:
        """Returns `(x * y) >> 10`, where that fits and `y` has at most 14 bits."""
        x = shifted(x, -10)
        whole = self.floor(x)
        return whole * y + self.floor((x - whole) * y)

    def wrapped(self, x: Tensor) -> Tensor:
        """Wraps as a cast to int16 does, for numbers in units of 65536."""
        return x - self.floor(x + 0.5)

    def leading_one(self, x: Tensor) -> Tensor:
        """Returns the largest power of two that is no larger than `x`, which is positive.

        This is Rump's unit in the first place. The last bit of the first product has that value, and the second
        product is the float just under the first.
        """
        larger = x * (2.0**23 + 1)
        return larger - larger * (1 - 2.0**-24)

    def exponent(self, power_of_two: Tensor) -> Tensor:
        """Returns the logarithm to base 2 of a power of two."""
        return self.nearest(self.xp.unary("log", power_of_two) * (1 / np.log(2)))

    def leading_bits(self, high: Tensor, low: Tensor, dropped_bits: int) -> Tensor:
        """Returns `high + low`, from 2 ** 20 on without its last bits, since rounding those could carry upwards."""
        truncated = high + shifted(self.floor(shifted(low, -dropped_bits)), dropped_bits)
        return self.maximum(truncated, self.minimum(high + low, 2.0**20))
