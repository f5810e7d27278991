"""The zero-crossing rate."""

import numpy as np
from pydantic import Field, NonNegativeFloat

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class ZeroCrossings(Stage, kind="zero_crossings"):
    """The changes of sign in each frame, over its length, as one band.

    For `librosa.feature.zero_crossing_rate`, use centred frames with `pad_mode: edge`, and no window.
    """

    threshold: NonNegativeFloat = Field(default=1e-10, description="A sample within this of zero counts as positive.")

    takes = ("frames",)
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        if x.bands < 2:
            raise MelError(f"'{x.origin.key}' needs frames of two samples or more.")
        signs = (x + self.threshold).is_negative()
        changes = (signs.take_bands(1) - signs.take_bands(0, x.bands - 1)).apply("abs")
        return (changes.band_sum() / x.bands).described(content="bands", unit="crossings a sample")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        is_negative = np.asarray(x) < -self.threshold
        return xp.array(np.diff(is_negative).sum(1, keepdims=True) / x.shape[1])
