"""The whole clip as one frame."""

from pydantic import Field

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_WHOLE_FFT, Stage


class OneFrame(Stage, kind="one_frame"):
    """Pads or trims the samples to a length, and makes them one frame, as for the DFT of a whole clip."""

    length: int = Field(ge=1, le=MAX_WHOLE_FFT, description="It may be longer than `frames` allows.")

    takes = ("samples",)
    examples = [{"length": 200}]

    def build(self, x: Signal) -> Signal:
        fitted = x.then(ops.PadOrTrim(self.length, name=f"{x.origin.key}.length"))
        frame = fitted.frames(Framing(self.length, self.length)).described(content="frames")
        return frame.noting(raw_frames=frame, windowed_frames=frame, margin=0)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        frame = xp.fit(x, self.length)[None]
        xp.notes.update(raw_frames=frame, windowed_frames=frame, margin=0)
        return frame
