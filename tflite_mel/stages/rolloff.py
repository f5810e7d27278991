"""The spectral roll-off."""

import numpy as np
from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class Rolloff(Stage, kind="rolloff"):
    """The frequency of the first bin up to which a frame has a share of its sum. librosa's is of the magnitude."""

    share: float = Field(default=0.85, gt=0, lt=1, description="librosa's `roll_percent`.")

    takes = ("bins",)
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        spacing, running, summed = self.checked_frequencies(x)[1], x, 1
        # Each round doubles the bins that a bin has summed.
        while summed < x.bands:
            later = running.take_bands(summed) + running.take_bands(0, x.bands - summed)
            running, summed = running.take_bands(0, summed).beside(later), 2 * summed
        is_short = (running - running.take_bands(x.bands - 1) * self.share).is_negative()
        return (is_short.band_sum() * spacing).described(content="bands", unit="Hz").noting(has_jumps=True)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        running = np.cumsum(np.asarray(x), 1)
        is_enough = running >= running[:, -1:] * min(1, self.share + 1e-5 * xp.nudge)
        return xp.array(xp.bin_frequencies[is_enough.argmax(1)][:, None])
