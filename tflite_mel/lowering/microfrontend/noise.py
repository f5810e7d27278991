"""The noise estimate. Each frame rounds it, so the frames must be taken one after another.

Its digits have 7 bits, so that the shift by 14 drops two of them. Carries are not passed on, which lets a digit reach
508. Times a share, that is still under 2 ** 23.
"""

import numpy as np

from tflite_mel.filters.microfrontend import SHARE_BITS
from tflite_mel.ir.micro_ops import DIGIT_BITS, NOISE_DIGITS, MicroNoise
from tflite_mel.lowering.array_ops import FloatOps, Tensor

from .exact import Exact

_BASE = 2.0**DIGIT_BITS
#: Of the lowest product, only what it carries into the next is wanted.
_CARRY = np.array([1 / _BASE, 1, 1, 1, 1])


def _digits_of(numbers: list[tuple[np.ndarray, int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """Returns two matrices that, with a floor between them, write a sum as digits.

    Each number is the inputs' weights, the place of its lowest digit in the sum, and how many digits it has.
    """
    quotients, digits = [], []
    for weights, place, count in numbers:
        for digit in range(count):
            quotients.append(weights / _BASE**digit)
            # A digit is its quotient, less the next one's share of that.
            digits.append(np.eye(NOISE_DIGITS)[place + digit])
            if digit:
                digits[-1][place + digit - 1] = -_BASE
    return np.stack(quotients, 1), np.stack(digits)


def _as_digits(exact: Exact, x: Tensor, matrices: tuple[np.ndarray, np.ndarray]) -> Tensor:
    """Returns the digits, with a row for each band."""
    rows = exact.xp.reshape(x, -1, len(matrices[0]))
    return exact.times(exact.floor(exact.times(rows, matrices[0])), matrices[1])


def noise(xp: FloatOps, op: MicroNoise, signal: Tensor, start: Tensor = None) -> Tensor:
    """Returns the noise estimate of [batch, frames, bands], as [batch, frames, bands * digits]."""
    exact, width, product = Exact(xp), len(op.shares) * NOISE_DIGITS, np.eye(NOISE_DIGITS)
    scaled_up = _digits_of([(np.array([2.0**op.bits]), 0, NOISE_DIGITS)])
    shifted_down = _digits_of(
        [((product[0] + product[1]) / _BASE, 0, 3), (product[2], 0, 4), (product[3], 1, 4), (product[4], 2, 3)]
    )
    digits = xp.reshape_batched(_as_digits(exact, signal, scaled_up), signal, width)
    drive = digits * np.outer(op.shares, _CARRY).ravel()
    rest = np.outer(2**SHARE_BITS - op.shares, _CARRY).ravel()

    def transition(inner: FloatOps, estimate: Tensor, now: Tensor) -> Tensor:
        products = inner.unary("floor", estimate * rest + now)
        return inner.reshape(_as_digits(Exact(inner), products, shifted_down), -1, 1, width)

    return xp.scan(transition, drive, exact.minimum(xp.trim(drive, 1), 0.0) if start is None else start)


def halves(exact: Exact, estimate: Tensor, bands: int) -> tuple[Tensor, Tensor]:
    """Returns two numbers whose sum is the estimate: a multiple of 2 ** 14, and one under 2 ** 17."""
    digits, places = exact.xp.reshape(estimate, -1, NOISE_DIGITS), np.arange(NOISE_DIGITS)[:, None]
    high, low = (exact.times(digits, _BASE**places * wanted) for wanted in (places >= 2, places < 2))
    return exact.xp.reshape(high, -1, bands), exact.xp.reshape(low, -1, bands)
