"""The tonal centroid."""

from tflite_mel.filters import chroma
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage
from tflite_mel.stages.per_frame import PerFrame


class Tonnetz(Stage, kind="tonnetz"):
    """`librosa.feature.tonnetz` of a `chroma`: each frame's place on the circles of fifths, minor and major thirds."""

    takes = ("bands",)
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        places = PerFrame(norm="l1").build(x).matmul(lambda: chroma.tonal_circles(x.bands), 6)
        return places.described(band_name="coordinates", frequencies=None)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return PerFrame(norm="l1").compute_reference(x, xp) @ chroma.tonal_circles(x.shape[1])
