"""The DCT behind MFCCs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from tflite_mel.spec.stages import Mfcc


def coefficient_weights(mfcc: Mfcc, bands: int) -> np.ndarray:
    """What each coefficient of the plain DCT-II, `2 * sum(x * cos)`, is multiplied by: its scaling and lifter."""
    weights = np.full(mfcc.coefficients, 1.0 if mfcc.norm == "none" else (2 * bands) ** -0.5)
    if mfcc.norm == "ortho":
        weights[0] /= np.sqrt(2)
    if mfcc.lifter:
        index = np.arange(mfcc.coefficients) + mfcc.lifter_start
        weights *= 1 + mfcc.lifter / 2 * np.sin(np.pi * index / mfcc.lifter)
    return weights


def dct_matrix(mfcc: Mfcc, bands: int) -> np.ndarray:
    """[bands, coefficients]"""
    angles = np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(mfcc.coefficients))
    return 2 * np.cos(angles) * coefficient_weights(mfcc, bands)
