"""Medians and other percentiles."""

from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Percentile(Stage, kind="percentile"):
    """The median or another percentile, as `np.percentile` gives it. Over time, it needs the whole clip."""

    percent: float = Field(default=50.0, ge=0, le=100, description="50 is the median.")
    over: Literal["time", "bands", "both"] = Field(
        default="time", description="`time` gives one frame, `bands` gives one band, and `both` gives one value."
    )
    between: Literal["linear", "lower"] = Field(
        default="linear", description="What a place between two values gives. `torch.median` takes the lower."
    )
    positive_only: bool = Field(
        default=False, description="Over `both`, leave out all values but those above zero. Without any, it gives 0."
    )

    takes = ANY_VALUES
    examples = [{}, {"percent": 85, "over": "bands"}, {"percent": 25, "over": "both", "between": "lower"}]

    def build(self, x: Signal) -> Signal:
        if self.over != "time" and x.content == "samples":
            raise MelError(f"{x.origin.key}.over is '{self.over}', but samples have no bands. Put it after 'frames'.")
        if self.positive_only and self.over != "both":
            raise MelError(f"{x.origin.key}.positive_only needs over: both.")
        result = self._of_bands(x) if self.over == "bands" else self._of_the_clip(x)
        return result if x.content == "samples" else result.described(content="bands")

    def _of_bands(self, x: Signal) -> Signal:
        below, share = divmod(self.percent * (x.bands - 1) / 100, 1)
        ordered, place = x.sorted_bands(), int(below)
        low = ordered.take_bands(place, place + 1)
        if self.between == "lower" or not share:
            return low
        return low + (ordered.take_bands(place + 1, place + 2) - low) * share

    def _of_the_clip(self, x: Signal) -> Signal:
        over_bands, first = self.over == "both", x.first()
        zeros = (first.take_bands(0, 1) if over_bands else first).clip(0, 0)
        last = (zeros + x.count()).affine(x.bands if over_bands else 1, -1)
        place = last * (self.percent / 100)
        if self.positive_only:
            x, others = x.clip(low=0), (x.exceeds(0).band_sum().running_sum().max() - 1).clip(low=0)
            last, place, skipped = others, others * (self.percent / 100), last - others
        # Rounding must not take a whole place for the one before it.
        below = (place + 2.0**-10).apply("floor")
        ranks = below, (below + 1).minimum(last)
        low, high = (x.ranked(rank + skipped if self.positive_only else rank, over_bands=over_bands) for rank in ranks)
        return low if self.between == "lower" else low + (high - low) * (place - below)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values = np.asarray(x)[np.asarray(x) > 0][:, None] if self.positive_only else np.asarray(x)
        values = values if len(values) or self.over == "bands" else np.zeros((1, *values.shape[1:]))
        axis = {"time": 0, "bands": 1, "both": None}[self.over]
        return xp.array(np.percentile(values, self.percent, axis, method=self.between, keepdims=True))
