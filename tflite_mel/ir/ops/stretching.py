"""Ops that spread a whole clip over another number of steps, so that the steps no longer lie on the clip's grid."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.filters.rate_change import RateChange
from tflite_mel.ir.framing import Rounding
from tflite_mel.ir.grid import Grid
from tflite_mel.ir.ops.base import Shape
from tflite_mel.ir.ops.over_clip import OverClip, Resize


@dataclass(frozen=True)
class _InRatio(Rounding):
    """Gives `made` steps for each `multiple`, rounded up."""

    made: int = 1

    def up(self, steps: int) -> int:
        return -(-steps * self.made // self.multiple)

    def steps_for(self, rounded: int) -> int:
        return (rounded - 1) * self.multiple // self.made + 1


@dataclass(frozen=True, eq=False)
class ChangeRate(OverClip):
    """The samples at a rate that no whole hop gives. Later grids count the clip as if it had as many as the result."""

    change: RateChange
    degree = 1
    spans_its_input = True

    @property
    def _ratio(self) -> _InRatio:
        return _InRatio(self.change.down, made=self.change.up)

    def grid(self, *grids: Grid) -> Grid:
        return replace(grids[0].rounded(self._ratio), is_resized=True)

    def steps_needed(self, steps: int) -> int:
        return self._ratio.steps_for(steps)


@dataclass(frozen=True)
class StepMatrix(Resize):
    """Each band's steps, of which there is a fixed number, times a matrix of [those steps, `steps`]."""

    values: Callable[[], np.ndarray]


@dataclass(frozen=True)
class WeightedSteps(Resize):
    """Sums of the first input's steps. The second has the same steps, and a band of weights for each sum."""

    degree = None  # type: ignore[assignment]

    def shape(self, *shapes: Shape) -> Shape:
        return shapes[0]
