"""Where the highest value lies."""

from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Place(Stage, kind="place"):
    """The index of the first highest value, as `np.argmax` gives it."""

    over: Literal["time", "bands"] = Field(
        default="time", description="`time` gives one frame, and needs the whole clip. `bands` gives one band."
    )

    takes = ANY_VALUES
    examples = [{}, {"over": "bands"}]

    def build(self, x: Signal) -> Signal:
        if self.over == "time":
            is_highest, last = (x - x.max()).is_negative().affine(-1, 1), x.count() - 1
            # The earlier a step is, the higher it ranks.
            return ((is_highest * (last - x.positions())).max() * -1 + last).noting(has_jumps=True, has_ties=True)
        if x.content == "samples":
            raise MelError(f"{x.origin.key}.over is 'bands', but samples have no bands. Put it after 'frames'.")
        # The earlier a band is, the higher it ranks.
        ranks = np.arange(x.bands, 0, -1.0)
        best = (x - x.band_max()).is_negative().affine(-ranks, ranks).band_max()
        return best.affine(-1, x.bands).described(content="bands").noting(has_jumps=True, has_ties=True)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values, axis = np.asarray(x), 0 if self.over == "time" else 1
        if not len(values):
            return xp.array(np.zeros((1, *values.shape[1:])) if self.over == "time" else values[:, :1])
        if xp.noise:
            values = values * (1 + 1e-5 * xp.nudges(values))
        highest = values.max(axis, keepdims=True)
        # A value within float32's rounding of the highest may come out highest there.
        is_highest = values >= highest - abs(xp.nudge) * 1e-5 * abs(values).max(axis, keepdims=True)
        if xp.nudge > 0:
            is_highest &= (values < highest) | (np.cumsum(values == highest, axis) == 1)
            return xp.array(values.shape[axis] - 1 - np.flip(is_highest, axis).argmax(axis, keepdims=True))
        return xp.array(is_highest.argmax(axis, keepdims=True))
