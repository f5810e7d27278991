"""The DCT behind MFCCs."""

import numpy as np


def dct_matrix(bands: int, coefficients: int) -> np.ndarray:
    """Returns the plain DCT-II, `2 * sum(x * cos)`, as [bands, coefficients]."""
    return 2 * np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(coefficients)))


def dct_scaling(bands: int, coefficients: int, norm: str) -> np.ndarray:
    """Returns each coefficient's factor, for a `norm` of "ortho", "htk" or "none"."""
    weights = np.full(coefficients, 1.0 if norm == "none" else (2 * bands) ** -0.5)
    if norm == "ortho":
        weights[0] /= np.sqrt(2)
    return weights


def lifter_weights(coefficients: int, lifter: float, start: int) -> np.ndarray:
    """Returns the sine lifter, with the coefficients counted from `start`. A lifter of 0 does nothing."""
    index = np.arange(coefficients) + start
    return 1 + lifter / 2 * np.sin(np.pi * index / lifter) if lifter else np.ones(coefficients)
