"""The layout of the model's output."""

from pydantic import Field

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class Output(Stage, kind="output"):
    """Arranges the axes. It comes last."""

    bands_first: bool = Field(default=False, description="Swap the frames and the bands.")
    channel_axis: bool = Field(default=False, description="Add a last axis of size 1.")

    takes = ("frames", "bins", "bands", "patches")
    examples = [{"bands_first": True}, {"channel_axis": True}]

    def build(self, x: Signal) -> Signal:
        return x.then(ops.Arrange(self.bands_first, self.channel_axis)).like(x).described(content="the output")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        x = xp.swap_last_axes(x) if self.bands_first else x
        return x[..., None] if self.channel_axis else x
