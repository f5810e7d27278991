"""Values that are never negative, and that span more than float16 holds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.lowering.array_ops import FloatOps, Tensor

#: Plain values stop here, a little under float16's largest.
LARGEST = 65000.0
#: A frame's largest value is scaled to this before it is squared. The sum of two such squares still fits.
BEFORE_SQUARING = 176.0
#: This stands for the logarithm of zero. After a root or a gain, it is still far under `_NEARLY_ZERO`.
_LOG_OF_ZERO = -2000.0
_NEARLY_ZERO = -200.0


@dataclass(frozen=True, eq=False)
class Wide:
    """The values `mantissa * factor * exp(exponent)`. With no mantissa, there is an exponent for each value."""

    xp: FloatOps
    #: One for each frame, if there is a mantissa.
    exponent: Tensor
    mantissa: Tensor = None
    #: One number, or one for each band.
    factor: np.ndarray | float = 1.0

    @classmethod
    def of(cls, xp: FloatOps, sizes: Tensor) -> "Wide":
        """Returns plain values, which must not be negative, in this form."""
        return cls(xp, _log(xp, sizes))

    def logs(self) -> Tensor:
        """Returns the logarithm of each value, which is finite for zero too."""
        logs = self.exponent if self.mantissa is None else _log(self.xp, self.mantissa)
        logs = logs + np.log(self.factor) if np.any(self.factor != 1) else logs
        return logs if self.mantissa is None else logs + self.exponent

    def plain(self) -> Tensor:
        """Returns the values themselves, up to `LARGEST`."""
        return self.xp.binary("minimum", self.xp.unary("exp", self.logs()), LARGEST)

    def times(self, factor: np.ndarray | float) -> "Wide":
        """Multiplies by constants above zero, which costs no op."""
        return replace(self, factor=self.factor * factor)

    def to_the(self, power: float) -> "Wide":
        """Raises each value to a power."""
        if power == 0.5 and self.mantissa is not None:
            return Wide(self.xp, self.exponent * 0.5, self.xp.unary("sqrt", self.mantissa), np.sqrt(self.factor))
        return Wide(self.xp, self.logs() * power)

    def plus(self, other: "Wide | np.ndarray | float") -> "Wide":
        """Adds other such values, or constants above zero."""
        xp = self.xp
        shares_exponent = isinstance(other, Wide) and other.exponent is self.exponent and self.mantissa is not None
        if isinstance(other, Wide) and shares_exponent and np.array_equal(self.factor, other.factor):
            return Wide(xp, self.exponent, self.mantissa * 0.5 + other.mantissa * 0.5, 2 * self.factor)
        a, b = self.logs(), other.logs() if isinstance(other, Wide) else np.log(other)
        larger = xp.binary("maximum", a, b)
        return Wide(xp, larger + xp.unary("log", xp.unary("exp", xp.binary("minimum", a, b) - larger) + 1.0))

    def clipped(self, low: float | None, high: float | None = None) -> "Wide":
        """Limits each value from below, from above or both."""
        logs = self.xp.binary("maximum", self.logs(), math.log(low)) if low and low > 0 else self.logs()
        return Wide(self.xp, self.xp.binary("minimum", logs, math.log(high)) if high else logs)

    def with_zeros_as(self, value: float) -> "Wide":
        """Replaces exact zeros."""
        xp, logs = self.xp, self.logs()
        is_above_zero = xp.binary("minimum", xp.binary("maximum", logs - _NEARLY_ZERO, 0.0), 1.0)
        return Wide(xp, xp.binary("maximum", logs, is_above_zero * _LOG_OF_ZERO + math.log(value)))

    def with_mantissa(self) -> "Wide":
        """Returns the same values with one exponent for each frame, so that their bands can be summed."""
        if self.mantissa is not None:
            return self
        logs, top = self.logs(), BEFORE_SQUARING**2
        largest = self.xp.reduce("max", logs, [len(logs.shape) - 1])
        return Wide(self.xp, largest, self.xp.unary("exp", logs - largest + math.log(top)), 1 / top)


def squares(xp: FloatOps, parts: list[Tensor]) -> Wide:
    """Returns the sum of the squares of one or two tensors, with an exponent for each row."""
    sizes = xp.unary("abs", parts[0])
    sizes = xp.binary("maximum", sizes, xp.unary("abs", parts[1])) if len(parts) > 1 else sizes
    # Under this, the gain would not fit.
    largest = xp.binary("maximum", xp.reduce("max", sizes, [len(sizes.shape) - 1]), 2.0**-8)
    gain = BEFORE_SQUARING / largest
    first, *others = (xp.unary("square", part * gain) for part in parts)
    return Wide(xp, xp.unary("log", largest) * 2.0, sum(others, first), BEFORE_SQUARING**-2)


def exact_gain(xp: FloatOps, rows: Tensor) -> Tensor:
    """Returns for each row the largest power of two that keeps its peak under 4. Such a gain rounds no sample."""
    powers = 2.0 ** np.arange(-12, 15)
    peaks = xp.matmul(xp.reduce("max", xp.unary("abs", rows), [1]), np.ones((1, len(powers))))
    is_too_large = xp.unary("floor", xp.binary("minimum", peaks, 4 / powers) * (powers / 4))
    return xp.binary("maximum", xp.reduce("max", (1.0 - is_too_large) * powers, [1]), powers[0])


def _log(xp: FloatOps, x: Tensor) -> Tensor:
    return xp.binary("maximum", xp.unary("log", x), _LOG_OF_ZERO)
