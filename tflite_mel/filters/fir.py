"""Filters that have no feedback, on arrays and as matrices."""

from typing import Any

import numpy as np


def extended(x: np.ndarray, before: int, after: int, mode: str) -> np.ndarray:
    """Pads the first axis in one of a filter's pad modes, or shortens it where an amount is negative."""
    widths = [(max(before, 0), max(after, 0)), *[(0, 0)] * (x.ndim - 1)]
    others: dict[str, Any] = {"zeros": {}, "odd": {"mode": "reflect", "reflect_type": "odd"}}
    return np.pad(x, widths, **others.get(mode, {"mode": mode}))[max(-before, 0) : min(after, 0) or None]


def filter_matrix(size: int, taps: np.ndarray, before: int, after: int, mode: str) -> np.ndarray:
    """Returns the matrix that pads a row of `size` values, and gives each sum of a run of them times `taps`."""
    sources = extended(np.eye(size), before, after, mode)
    lags = np.arange(len(sources))[:, None] - np.arange(len(sources) - len(taps) + 1)
    return sources.T @ np.where((lags >= 0) & (lags < len(taps)), taps.take(lags, mode="clip"), 0)


def polynomial_taps(width: int, order: int, derivative: int) -> np.ndarray:
    """Returns the taps that give each coefficient of a derivative of the polynomial that best fits `width` steps.

    The polynomial's variable runs from -1 at the first step to 1 at the last. The derivative is by steps.
    """
    fit = np.linalg.pinv(np.vander(np.linspace(-1, 1, width), order + 1, increasing=True))
    return np.polynomial.polynomial.polyder(fit, derivative, 1 / (width // 2))
