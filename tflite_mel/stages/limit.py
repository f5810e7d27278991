"""A greatest length."""

from pydantic import Field

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, MAX_SAMPLES, Stage


class Limit(Stage, kind="limit"):
    """Keeps the first so many samples or frames, as `x[:most]` does. A shorter clip stays as it is."""

    most: int = Field(ge=1, le=MAX_SAMPLES, description="How many there are afterwards, at most.")

    takes = ANY_VALUES
    examples = [{"most": 60}, {"most": 7}]

    def build(self, x: Signal) -> Signal:
        return x.then(ops.Limit(self.most, name=f"{x.origin.key}.most")).like(x)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return x[: self.most]
