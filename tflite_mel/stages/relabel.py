"""Another rate for the same samples."""

from pydantic import Field, PositiveFloat

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Relabel(Stage, kind="relabel"):
    """Changes no value, but later stages take the audio to have another rate, as with a forgotten `sr=`."""

    sample_rate: PositiveFloat = Field(le=1_000_000, description="That rate, in Hz.")

    takes = ANY_VALUES
    examples = [{"sample_rate": 22050}]

    def build(self, x: Signal) -> Signal:
        return x.noting(sample_rate=self.sample_rate)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        xp.notes["sample_rate"] = self.sample_rate
        return x
