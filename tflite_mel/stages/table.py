"""A table of your own."""

import numpy as np
from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, MAX_FRAMES, Stage


class Table(Stage, kind="table"):
    """Takes each value, rounded down, for an index into a list. Past the list's ends, it gives the nearer end."""

    values: tuple[float, ...] = Field(min_length=1, max_length=MAX_FRAMES, description="The list.")

    takes = ANY_VALUES
    examples = [{"values": [3, -1, 4, 1.5]}]

    def build(self, x: Signal) -> Signal:
        return x.apply("floor").look_up(np.array(self.values)).noting(has_jumps=True)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values = np.asarray(x)
        indices = np.floor(values + xp.nudge * 1e-3 * (values % 1 != 0)).astype(int)
        return xp.array(np.take(self.values, indices, mode="clip"))
