"""Padding to a multiple."""

from typing import Literal

from pydantic import Field

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Rounding
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, MAX_FRAMES, MAX_SAMPLES, Stage


class Multiple(Stage, kind="multiple"):
    """Pads the end of the samples or the frames, until their number is `least + k * of`.

    It can stream only as the first stage, with zeros.
    """

    of: int = Field(ge=1, le=MAX_FRAMES, description="The multiple.")
    least: int = Field(default=0, ge=0, le=MAX_SAMPLES, description="The fewest that there are afterwards.")
    pad_mode: Literal["zeros", "edge"] = Field(default="zeros", description="What the added ones hold.")

    takes = ANY_VALUES
    examples = [{"of": 8}, {"of": 7, "least": 60, "pad_mode": "edge"}]

    def build(self, x: Signal) -> Signal:
        return x.then(ops.PadToMultiple(Rounding(self.of, self.least), self.pad_mode)).like(x)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        missing = self.least - len(x) if len(x) < self.least else (self.least - len(x)) % self.of
        return xp.extend(x, missing, self.pad_mode)[missing:]
