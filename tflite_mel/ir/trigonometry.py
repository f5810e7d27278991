"""Sines and angles as polynomials, which every back end has and runs in vectors. Each is good to about 3e-7."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from tflite_mel.ir.signal import Signal


def sin(x: Signal) -> Signal:
    """Returns the sine of each value, which is in radians."""
    return _sine_of_turns(x / math.tau)


def cos(x: Signal) -> Signal:
    """Returns the cosine of each value, which is in radians."""
    return _sine_of_turns(x.affine(1 / math.tau, 0.25))


def atan2(y: Signal, x: Signal) -> Signal:
    """Returns the angle of the point (x, y), from -pi to pi. It is 0 at the origin, and pi where y is 0 and x below."""
    across, up = x.apply("abs"), y.apply("abs")
    ratio = across.minimum(up) / across.maximum(up).clip(low=1e-37)
    angle = _odd_polynomial(ratio, np.arctan, limit=1.0, terms=9)
    angle = angle + up.exceeds(across) * angle.affine(-2, math.pi / 2)
    angle = angle + x.is_negative() * angle.affine(-2, math.pi)
    return angle * y.is_negative().affine(-2, 1)


def _sine_of_turns(turns: Signal) -> Signal:
    within = turns - (turns + 0.5).apply("floor")
    # The sine mirrors at a quarter of a turn.
    folded = within.clip(-0.25, 0.25) * 2 - within
    return _odd_polynomial(folded, lambda x: np.sin(math.tau * x), limit=0.25, terms=5)


def _odd_polynomial(x: Signal, function: Callable[[np.ndarray], np.ndarray], *, limit: float, terms: int) -> Signal:
    """Returns an odd function of values that lie within `limit` of zero."""
    fitted = Chebyshev.interpolate(lambda square: function(square**0.5) / square**0.5, terms - 1, [0, limit**2])
    *lower, second, first = map(float, np.real(fitted.convert(kind=Polynomial).coef))
    square = x.apply("square")
    result = square.affine(first, second)
    for coefficient in reversed(lower):
        result = result * square + coefficient
    return result * x
