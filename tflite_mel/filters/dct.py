"""The DCT behind MFCCs."""

import numpy as np


def kept_coefficients(coefficients: int, c0: str) -> np.ndarray:
    """Returns the number of each column's coefficient, where coefficient 0 is "first", "last" or "dropped"."""
    numbers = np.arange(coefficients) + (c0 != "first")
    return numbers % coefficients if c0 == "last" else numbers


def dct_matrix(bands: int, coefficients: int, c0: str = "first") -> np.ndarray:
    """Returns the plain DCT-II, `2 * sum(x * cos)`, as [bands, coefficients]."""
    return 2 * np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, kept_coefficients(coefficients, c0)))


def dct_scaling(bands: int, coefficients: int, norm: str) -> np.ndarray:
    """Returns each coefficient's factor, for a `norm` of "ortho", "htk", "none" or "sum"."""
    weights = np.full(coefficients, {"none": 1.0, "sum": 0.5}.get(norm, (2 * bands) ** -0.5))
    if norm == "ortho":
        weights[0] /= np.sqrt(2)
    return weights


def lifter_weights(coefficients: int, lifter: float, start: int) -> np.ndarray:
    """Returns the sine lifter, with the coefficients counted from `start`. A lifter of 0 does nothing."""
    index = np.arange(coefficients) + start
    return 1 + lifter / 2 * np.sin(np.pi * index / lifter) if lifter else np.ones(coefficients)
