"""Padding at both ends."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tflite_mel.ir.framing import PadMode
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, MAX_SAMPLES, Stage

_Amount = Annotated[int, Field(ge=-MAX_SAMPLES, le=MAX_SAMPLES)]


class Pad(Stage, kind="pad"):
    """Adds samples or frames at each end of the clip, as `np.pad` does. A negative number leaves so many out."""

    before: _Amount = Field(default=0, description="At the start.")
    after: _Amount = Field(default=0, description="At the end.")
    pad_mode: PadMode = Field(default="zeros", description="What the added ones hold, as in `frames`.")

    takes = ANY_VALUES
    examples = [{"before": 3, "after": -2}, {"before": 2, "after": 5, "pad_mode": "reflect"}]

    def build(self, x: Signal) -> Signal:
        return x.pad(self.before, self.after, self.pad_mode).like(x)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        mode: Any = "constant" if self.pad_mode == "zeros" else self.pad_mode
        widths = [(max(self.before, 0), max(self.after, 0)), *[(0, 0)] * (x.ndim - 1)]
        return xp.array(np.pad(np.asarray(x), widths, mode)[max(-self.before, 0) : min(self.after, 0) or None])
