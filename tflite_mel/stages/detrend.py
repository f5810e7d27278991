"""Removing a straight line."""

import numpy as np

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Detrend(Stage, kind="detrend"):
    """Subtracts the straight line that best fits the clip, from the samples or from each band."""

    takes = ANY_VALUES
    magnifies_rounding = True
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        centred, count = x - x.mean(), x.count()
        time = (x.positions() + 0.5) / count - 0.5
        return centred - time * (centred * time).mean().over(time.apply("square").mean())

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values = np.asarray(x)
        xp.note_subtraction(values)
        lines = np.vander(np.linspace(-1, 1, len(values)), 2)
        return xp.array(values - lines @ np.linalg.lstsq(lines, values, rcond=None)[0])
