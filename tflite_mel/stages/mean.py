"""The mean over time."""

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Mean(Stage, kind="mean"):
    """Each band's mean over the clip, as one frame: `[1, bands]`. It needs the whole clip."""

    takes = ANY_VALUES
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        return x.mean().described(content="bands" if x.content == "frames" else x.content)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.mean(x if len(x) else xp.fit(x, 1), 0)
