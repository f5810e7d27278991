"""Filters that give slopes along time. The earliest frame's weight comes first."""

import functools
import math

import numpy as np


@functools.cache
def savgol_taps(width: int, order: int) -> np.ndarray:
    """This derivative of a polynomial of this order, fitted to so many frames."""
    return math.factorial(order) * np.linalg.pinv(np.vander(np.arange(width) - width // 2, order + 1))[0]


def slope_taps(width: int) -> np.ndarray:
    """The slope of a line fitted to so many frames."""
    offsets = np.arange(width) - width // 2
    return offsets / np.sum(offsets**2)
