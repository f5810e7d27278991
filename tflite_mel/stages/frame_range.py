"""A range of frames."""

from pydantic import Field, model_validator

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_FRAMES, Stage


class FrameRange(Stage, kind="frame_range"):
    """Keeps the frames from `start` up to `stop`, as a Python slice does. A clip that ends too early is refused."""

    start: int = Field(default=0, ge=0, le=MAX_FRAMES, description="The first, counted from 0.")
    stop: int | None = Field(
        default=None,
        ge=-MAX_FRAMES,
        le=MAX_FRAMES,
        description="The first that is left out. A negative one counts from the end, and can stream.",
    )

    examples = [{"start": 2, "stop": 21}, {"start": 3, "stop": -2}]

    @model_validator(mode="after")
    def _check(self) -> "FrameRange":
        if self.stop is not None and 0 <= self.stop <= self.start:
            raise ValueError("'stop' must be after 'start'")
        return self

    def build(self, x: Signal) -> Signal:
        kept = x.pad(-self.start, min(self.stop or 0, 0))
        if self.stop and self.stop > 0:
            fit = ops.PadOrTrim(self.stop - self.start, name=f"The length of {x.origin.key}", padding=None)
            kept = kept.for_key("stop").then(fit)
        return kept.like(x)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return x[self.start : self.stop]
