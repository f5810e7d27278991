"""A fixed number of frames."""

from pydantic import Field

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_FRAMES, Stage


class Length(Stage, kind="length"):
    """Pads or trims the features to a fixed number of frames."""

    frames: int = Field(ge=1, le=MAX_FRAMES, description="How many there are afterwards.")
    pad_value: float = Field(default=0.0, description="What added frames hold.")

    examples = [{"frames": 30}, {"frames": 300, "pad_value": -1.5}]

    def build(self, x: Signal) -> Signal:
        fitted = x.then(ops.PadOrTrim(self.frames, self.pad_value, name=f"{x.origin.key}.frames")).like(x)
        # A negative value is no magnitude or power, and a logarithm after it would give NaN.
        is_off_the_scale = self.pad_value < 0 and x.scale and not x.scale.is_logarithmic
        return fitted.described(scale=None) if is_off_the_scale else fitted

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.fit(x, self.frames, self.pad_value)
