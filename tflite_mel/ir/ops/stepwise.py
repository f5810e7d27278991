"""Ops on each step alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tflite_mel.ir.grid import Grid, common_grid
from tflite_mel.ir.layout import Layout
from tflite_mel.ir.ops.base import Op, Shape

Function = Literal["abs", "exp", "floor", "reciprocal_or_one", "rsqrt", "sqrt", "square"]
Operator = Literal["add", "subtract", "multiply", "divide", "maximum", "minimum", "modulo"]


@dataclass(frozen=True)
class Input(Op):
    """The clip, at full scale 1."""

    samples: int | None = None

    def grid(self, *grids: Grid) -> Grid:
        return Grid(fixed=self.samples)


@dataclass(frozen=True)
class Apply(Op):
    """A function of each value. `reciprocal_or_one` is 1 at zero."""

    function: Function


@dataclass(frozen=True)
class Combine(Op):
    """Two signals, value by value. One with no bands, or with one, serves all the bands of the other."""

    operator: Operator


@dataclass(frozen=True, eq=False)
class Affine(Op):
    """`x * factor + shift`. Each is one number, or one for each band."""

    factor: np.ndarray | float = 1.0
    shift: np.ndarray | float = 0.0


@dataclass(frozen=True)
class Gain(Op):
    """`x * factor`, or with a second input, `x` times that clip's one value. `Signal` moves it as late as it can."""

    factor: float = 1.0


@dataclass(frozen=True)
class Clip(Op):
    """Limits each value from below, from above or both."""

    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Log(Op):
    """`ln(max(x + offset, floor))`"""

    offset: float = 0.0
    floor: float | None = None


@dataclass(frozen=True)
class Matrix(Op):
    """`x @ values()`. The matrix is made only when a back end asks, since a Spec is often made and not converted."""

    values: Callable[[], np.ndarray]
    columns: int
    #: Add the terms in short runs. Over a long run of terms that cancel, float32's rounding piles up.
    in_runs: bool = False
    #: It is dense and large, so it takes in a window before it and a matrix after it.
    folds: bool = False
    degree = 1

    def shape(self, *shapes: Shape) -> Shape:
        return (*shapes[0][:-1], self.columns)


@dataclass(frozen=True)
class Bands(Op):
    """The bands from `start` up to `stop`."""

    start: int
    stop: int

    def shape(self, *shapes: Shape) -> Shape:
        return (*shapes[0][:-1], self.stop - self.start)


@dataclass(frozen=True)
class Concat(Op):
    """Signals side by side, along their bands."""

    def shape(self, *shapes: Shape) -> Shape:
        return (*shapes[0][:-1], sum(shape[-1] for shape in shapes))

    def grid(self, *grids: Grid) -> Grid:
        return common_grid(grids)


@dataclass(frozen=True)
class BandMax(Op):
    """The largest of each step's bands, as one band."""

    def shape(self, *shapes: Shape) -> Shape:
        return (1,)


@dataclass(frozen=True)
class Flatten(Op):
    """Each patch's frames, side by side as bands."""

    degree = 1

    def shape(self, *shapes: Shape) -> Shape:
        return (math.prod(shapes[0]),)


@dataclass(frozen=True)
class FramePreemphasis(Op):
    """Inside each frame: mean removal, and then pre-emphasis in which the first sample is its own predecessor."""

    coefficient: float
    remove_mean: bool
    degree = 1


@dataclass(frozen=True)
class PowerSpectrum(Op):
    """The squared magnitude of each frame's DFT."""

    n_fft: int
    degree = 2

    def shape(self, *shapes: Shape) -> Shape:
        return (self.n_fft // 2 + 1,)


@dataclass(frozen=True)
class Arrange(Op):
    """The layout of the output. Time need not come first after it, so nothing may follow."""

    layout: Layout
    #: Whether a step has one value. Flattening then only drops an axis of size 1, and time keeps its own.
    has_one_band: bool = False

    @property
    def needs_whole_clip(self) -> bool:
        return self.layout.flatten and not self.has_one_band
