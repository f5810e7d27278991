"""The absolute value."""

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Absolute(Stage, kind="abs"):
    """Each value without its sign."""

    takes = ANY_VALUES
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        return x.apply("abs")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return abs(x)
