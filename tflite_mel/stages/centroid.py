"""The spectral centroid."""

import numpy as np

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class Centroid(Stage, kind="centroid"):
    """Each frame's mean frequency in Hz, weighted by its bins. librosa's is of the magnitude."""

    takes = ("bins",)
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        return centroid_of(x, self.checked_frequencies(x)).described(content="bands", unit="Hz")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(shares_of(np.asarray(x)) @ xp.bin_frequencies[:, None])


def centroid_of(x: Signal, frequencies: np.ndarray) -> Signal:
    """Returns each frame's centroid in Hz, which is zero for silence."""
    return x.band_sum(frequencies).over(x.band_sum())


def shares_of(spectrum: np.ndarray) -> np.ndarray:
    """Divides each frame of a reference's spectrum by its sum. Silence stays as it is."""
    total = spectrum.sum(1, keepdims=True)
    return spectrum / np.where(total, total, 1)
