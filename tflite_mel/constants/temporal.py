"""Filters that run along time: deltas, and PCEN's smoother."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from tflite_mel.spec.stages import Deltas


def delta_taps(deltas: Deltas, order: int) -> np.ndarray:
    """The weights of neighbouring frames, earliest first."""
    offsets = np.arange(deltas.width) - deltas.width // 2
    if deltas.method == "savgol":
        return math.factorial(order) * np.linalg.pinv(np.vander(offsets, order + 1))[0]
    slope = offsets / np.sum(offsets**2)
    return np.convolve(slope, slope) if deltas.method == "convolved" and order == 2 else slope


def delta_reach(deltas: Deltas) -> int:
    """How many frames away a delta can look. savgol's first and last look across a whole width."""
    return deltas.width - 1 if deltas.method == "savgol" else deltas.order * (deltas.width // 2)


def smoothing_memory(smoothing: float) -> int:
    """The frames after which the smoother's weight on a frame is under 1e-20, which is 200 dB of power."""
    return math.ceil(math.log(1e-20) / math.log1p(-smoothing)) if smoothing < 1 else 1
