"""The clip backwards."""

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Reverse(Stage, kind="reverse"):
    """The samples or the frames, from the last to the first. It needs the whole clip."""

    takes = ANY_VALUES
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        return x.reversed().like(x)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return x[::-1]
