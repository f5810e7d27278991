"""Pooling neighbouring bands."""

import functools
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import (
    Stage,
)

#: Each place in a maximum's run is an op of its own.
_LONGEST_MAXIMUM = 64


class Pool(Stage, kind="pool"):
    """The mean, the sum or the maximum of each run of bands, as TensorFlow's pooling gives it."""

    size: Annotated[int, Field(ge=1)] | None = Field(default=None, description="The bands in a run. By default, all.")
    stride: Annotated[int, Field(ge=1)] | None = Field(
        default=None, description="From one run to the next. By default, `size`."
    )
    function: Literal["mean", "sum", "max"] = Field(default="mean", description="Of each run.")
    padding: Literal["valid", "same"] = Field(
        default="valid", description="`same` keeps the shorter runs at the ends, and counts only their own bands."
    )

    examples = [{"size": 5, "padding": "same"}, {"function": "sum"}, {"size": 3, "stride": 2, "function": "max"}]

    def runs(self, bands: int) -> list[range]:
        """Returns the bands that go into each result."""
        size = self.size or bands
        stride = self.stride or size
        count = (bands - size) // stride + 1 if self.padding == "valid" else -(-bands // stride)
        before = max(0, (count - 1) * stride + size - bands) // 2
        return [
            range(max(0, start), min(bands, start + size)) for start in range(-before, count * stride - before, stride)
        ]

    def build(self, x: Signal) -> Signal:
        runs, bands = self.runs(x.bands), x.bands
        if not runs:
            raise MelError(f"{x.origin.key}.size is {self.size}, but there are only {bands} bands. Lower it.")

        def weights() -> np.ndarray:
            members = np.stack([np.isin(np.arange(bands), run) for run in runs], 1) * 1.0
            return members / members.sum(0) if self.function == "mean" else members

        pooled = self._maxima(x, runs) if self.function == "max" else x.matmul(weights, len(runs))
        is_on_the_scale = self.function != "sum" or (x.scale and not x.scale.is_logarithmic)
        return (pooled.like_all_bands_of(x) if is_on_the_scale else pooled).described(content="bands")

    def _maxima(self, x: Signal, runs: list[range]) -> Signal:
        if runs == [range(x.bands)]:
            return x.band_max()
        if (size := max(map(len, runs))) > _LONGEST_MAXIMUM:
            raise MelError(f"With 'max', {x.origin.key}.size is at most {_LONGEST_MAXIMUM}. Pool twice, or pool all.")
        places = (np.array([run[min(place, len(run) - 1)] for run in runs]) for place in range(size))
        return functools.reduce(Signal.maximum, map(x.select_bands, places))

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values, function = np.asarray(x), getattr(np, self.function)
        return xp.array(np.stack([function(values[:, run], 1) for run in self.runs(values.shape[1])], 1))
