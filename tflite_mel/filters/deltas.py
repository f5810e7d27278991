"""Filters that give slopes along time. The earliest frame's weight comes first."""

import functools
import math

import numpy as np


@functools.cache
def savgol_taps(width: int, order: int) -> np.ndarray:
    """Returns the taps for the derivative of this order, of a polynomial of that order fitted to `width` frames."""
    return math.factorial(order) * np.linalg.pinv(np.vander(np.arange(width) - width // 2, order + 1))[0]


def slope_taps(width: int) -> np.ndarray:
    """Returns the taps for the slope of a line that is fitted to `width` frames."""
    offsets = np.arange(width) - width // 2
    return offsets / np.sum(offsets**2)
