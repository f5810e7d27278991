"""Statistics over time."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Summary(Stage, kind="summary"):
    """Each band's statistics over the clip, side by side in one frame. It needs the whole clip.

    Of samples it gives one statistic, for `branches` to join with them.
    """

    statistics: tuple[Literal["mean", "std", "min", "max"], ...] = Field(
        min_length=1, max_length=4, description="A list of `mean`, `std`, `min` and `max`, in the order that you want."
    )
    ddof: int = Field(default=0, ge=0, le=1, description="1 divides the variance by one less than the count.")
    per_band: bool = Field(default=True, description="False takes each statistic over all the bands together.")

    takes = ANY_VALUES
    examples = [
        {"statistics": ["mean", "std"]},
        {"statistics": ["min", "max", "std"], "ddof": 1},
        {"statistics": ["mean", "min", "max", "std"], "ddof": 1, "per_band": False},
    ]

    @classmethod
    def _tidy(cls, key: str, value: Any) -> Any:
        value = super()._tidy(key, value)
        return [value] if key == "statistics" and isinstance(value, str) else value

    def build(self, x: Signal) -> Signal:
        if x.content == "samples" and len(self.statistics) > 1:
            raise MelError(f"Of samples, '{x.origin.key}' gives one statistic. Put it after 'frames'.")
        first, *others = (
            self._deviation(x) if name == "std" else getattr(x, name)(over_bands=not self.per_band)
            for name in self.statistics
        )
        return first if x.content == "samples" else first.beside(*others).described(content="bands")

    def _deviation(self, x: Signal) -> Signal:
        # Counted from the first frame, a steady band comes to exactly zero.
        first, over_bands = x.then(ops.PadOrTrim(1)), not self.per_band and x.content != "samples"
        moved = x - (first.take_bands(0, 1) if over_bands else first)
        variance = (moved - moved.mean(over_bands=over_bands)).apply("square").mean(over_bands=over_bands)
        if self.ddof:
            count = x.then(ops.Count(least=2)) * (x.bands if over_bands else 1)
            variance = variance * (count / (count - 1))
        return variance.smooth_sqrt()

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values = np.asarray(x) if self.per_band else np.ravel(x)
        # Of no steps at all, as a `where` may leave, every statistic is zero.
        values = values if len(values) else np.zeros((2, *values.shape[1:]))
        parts = [
            values.std(0, ddof=self.ddof) if name == "std" else getattr(values, name)(0) for name in self.statistics
        ]
        return xp.array(np.hstack(parts)[None] if x.ndim > 1 else np.hstack(parts))
