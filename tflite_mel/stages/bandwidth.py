"""The spectral bandwidth."""

import numpy as np

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage
from tflite_mel.stages.centroid import centroid_of, shares_of


class Bandwidth(Stage, kind="bandwidth"):
    """The deviation of each frame's frequencies around its `centroid`, in Hz. librosa's is of the magnitude."""

    takes = ("bins",)
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        frequencies = self.checked_frequencies(x)
        distances = centroid_of(x, frequencies).broadcast_bands(x.bands) - frequencies
        variance = (x * distances.apply("square")).band_sum().over(x.band_sum())
        return variance.smooth_sqrt().described(content="bands", unit="Hz")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        shares, frequencies = shares_of(np.asarray(x)), xp.bin_frequencies
        distances = frequencies - shares @ frequencies[:, None]
        return xp.array(np.sqrt((shares * distances**2).sum(1, keepdims=True)))
