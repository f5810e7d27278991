"""Groups of frames."""

from pydantic import Field

from tflite_mel.ir.framing import Framing
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class Patches(Stage, kind="patches"):
    """Cuts the frames into overlapping patches: `[patches, frames, bands]`."""

    frames: int = Field(ge=1, le=4096, description="The frames in a patch.")
    hop: int = Field(ge=1, le=4096, description="The frames from one patch to the next.")

    examples = [{"frames": 6, "hop": 4}, {"frames": 2, "hop": 3}]

    def build(self, x: Signal) -> Signal:
        return x.frames(Framing(self.frames, self.hop)).like(x).described(content="patches")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.frame(x, self.frames, self.hop)
