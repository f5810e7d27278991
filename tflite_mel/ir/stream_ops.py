"""The ops that only the streaming pass writes. Their signals have the fixed number of steps of one call."""

from dataclasses import dataclass, replace

from tflite_mel.ir.grid import Grid
from tflite_mel.ir.ops import Op, Shape, Smooth


@dataclass(frozen=True)
class State(Op):
    """So many steps of a signal, kept from the last call. They lie in the model's state from `offset` on."""

    offset: int
    steps: int
    step_shape: Shape

    def shape(self, *shapes: Shape) -> Shape:
        return self.step_shape

    def grid(self, *grids: Grid) -> Grid:
        return Grid(fixed=self.steps)


@dataclass(frozen=True)
class Positions(Op):
    """The numbers from 0 up to `steps`, one in each step."""

    steps: int

    def grid(self, *grids: Grid) -> Grid:
        return Grid(fixed=self.steps)


@dataclass(frozen=True)
class Append(Op):
    """The steps of the first input, and then those of the second."""

    def grid(self, *grids: Grid) -> Grid:
        return replace(grids[1], fixed=sum(grid.fixed or 0 for grid in grids))


@dataclass(frozen=True)
class Take(Op):
    """The first input's steps at the positions that the second holds."""

    def shape(self, *shapes: Shape) -> Shape:
        return shapes[0]


@dataclass(frozen=True)
class Decay(Op):
    """`m[t] = (1 - smooth.share) * m[t - 1] + x[t]`, where `m[-1]` is the second input."""

    smooth: Smooth

    def grid(self, *grids: Grid) -> Grid:
        return grids[0]
