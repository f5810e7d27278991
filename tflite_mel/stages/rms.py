"""Each frame's root mean square."""

from tflite_mel.ir.scale import Scale
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class Rms(Stage, kind="rms"):
    """Each frame's root mean square, as one band. For `librosa.feature.rms`, use centred frames and no window."""

    takes = ("frames",)
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        size = x.apply("square").band_sum(1 / x.bands).apply("sqrt")
        return size.described(content="bands", scale=Scale(1), unit="RMS")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.mean(x**2, 1) ** 0.5
