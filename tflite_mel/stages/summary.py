"""Statistics over time."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class Summary(Stage, kind="summary"):
    """Each band's statistics over the clip, side by side in one frame. It needs the whole clip."""

    statistics: tuple[Literal["mean", "std", "min", "max"], ...] = Field(
        min_length=1, max_length=4, description="A list of `mean`, `std`, `min` and `max`, in the order that you want."
    )
    ddof: int = Field(default=0, ge=0, le=1, description="1 divides the variance by one less than the count.")

    examples = [{"statistics": ["mean", "std"]}, {"statistics": ["min", "max", "std"], "ddof": 1}]

    @classmethod
    def _tidy(cls, key: str, value: Any) -> Any:
        value = super()._tidy(key, value)
        return [value] if key == "statistics" and isinstance(value, str) else value

    def build(self, x: Signal) -> Signal:
        forms = {"mean": x.mean, "min": x.min, "max": x.max, "std": lambda: self._deviation(x)}
        first, *others = (forms[name]() for name in self.statistics)
        return first.beside(*others).described(content="bands")

    def _deviation(self, x: Signal) -> Signal:
        # Counted from the first frame, a steady band comes to exactly zero.
        moved = x - x.then(ops.Fit(1))
        variance = (moved - moved.mean()).apply("square").mean()
        if self.ddof:
            count = x.then(ops.Count(least=2))
            variance = variance * (count / (count - 1))
        return variance.smooth_sqrt()

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values = np.asarray(x)
        parts = [
            values.std(0, ddof=self.ddof) if name == "std" else getattr(values, name)(0) for name in self.statistics
        ]
        return xp.array(np.hstack(parts)[None])
