"""The multiplications and additions that logs and fixed normalisation come down to."""

from __future__ import annotations

import math

import numpy as np

from tflite_mel.spec.stages import Decibels, Log, MinMax, Standard


def log_factor(stage: Log | Decibels) -> float:
    """What the natural logarithm is multiplied by."""
    if isinstance(stage, Decibels):
        return stage.multiplier / math.log(10)
    return 1 / math.log(stage.base) if stage.base else 1.0


def reference_level(stage: Decibels) -> float:
    """The decibels that a fixed reference takes off. As in librosa, the floor applies to the reference too."""
    return 0.0 if stage.reference == "max" else stage.multiplier * math.log10(max(stage.reference, stage.floor))


def centre_and_spread(stage: Standard | MinMax) -> tuple[np.ndarray, np.ndarray]:
    """Normalised features are `(x - centre) / spread`."""
    if isinstance(stage, Standard):
        return np.array(stage.mean), np.array(stage.std)
    return np.array(stage.min), np.subtract(stage.max, stage.min)
