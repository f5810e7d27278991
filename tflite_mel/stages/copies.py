"""Copies of the bands."""

from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class Copies(Stage, kind="copies"):
    """Puts copies of the bands side by side. With the same number in `output.channels`, each is a channel."""

    count: int = Field(ge=1, le=16, description="How many there are afterwards.")

    examples = [{"count": 3}]

    def build(self, x: Signal) -> Signal:
        return x.beside(*[x] * (self.count - 1)).like_all_bands_of(x).described(content="bands")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.concat([x] * self.count, 1)
