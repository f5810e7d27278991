"""The ops of the IR. Each works on one clip's signals, [steps, *shape], and says what it does to their sizes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.ir.framing import Framing, Rounding
from tflite_mel.ir.grid import Grid, common_grid
from tflite_mel.ir.layout import Layout

#: The axes after time: none for samples, one for bands, and two for patches.
Shape = tuple[int, ...]
Function = Literal["abs", "exp", "floor", "reciprocal_or_one", "rsqrt", "sqrt", "square"]
Operator = Literal["add", "subtract", "multiply", "divide", "maximum", "minimum", "modulo"]


class Op:
    """By default an op works on each step alone, and keeps its shape."""

    #: If `op(g * x) == g ** degree * op(x)`, a gain before the op may as well come after it.
    degree: ClassVar[int | None] = None

    @property
    def needs_whole_clip(self) -> bool:
        """Whether a step of its result may depend on the clip's last sample."""
        return False

    def shape(self, *shapes: Shape) -> Shape:
        """Of the result, from those of the inputs."""
        return np.broadcast_shapes(*shapes)

    def grid(self, *grids: Grid) -> Grid:
        """Of the result, from those of the inputs. One that has a single step serves every step of the others."""
        return common_grid(tuple(grid for grid in grids if grid.fixed != 1) or grids)

    def steps_needed(self, steps: int) -> int:
        """How many steps each input must have, for so many in the result."""
        return steps

    def is_upset_by_silence(self, shape: Shape) -> bool:
        """Whether lengthening the clip with silence changes the result. `shape` is the input's."""
        return False


# Ops on each step alone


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
class Largest(Op):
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
class Emphasize(Op):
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

    @property
    def needs_whole_clip(self) -> bool:
        return self.layout.flatten


# Ops that look a bounded way along time


@dataclass(frozen=True, eq=False)
class Windowed(Op):
    """Step `t` comes from a window of the padded input's steps."""

    framing: Framing
    degree = 1

    def grid(self, *grids: Grid) -> Grid:
        return grids[0].filtered(self.framing)

    def steps_needed(self, steps: int) -> int:
        return self.framing.samples_for(steps)


@dataclass(frozen=True, eq=False)
class Pad(Windowed):
    """Windows of one step: the padded input itself."""

    #: A mirror may show a short clip again and again.
    repeats: bool = False

    def steps_needed(self, steps: int) -> int:
        return (replace(self.framing, pad_mode="zeros") if self.repeats else self.framing).samples_for(steps)


@dataclass(frozen=True, eq=False)
class Frame(Windowed):
    """The windows themselves, along a new axis."""

    #: The window only serves a filter around its centre, and may be longer than the clip.
    is_centred: bool = False

    def shape(self, *shapes: Shape) -> Shape:
        return (self.framing.length, *shapes[0])

    def grid(self, *grids: Grid) -> Grid:
        return super().grid(*grids) if self.is_centred else grids[0].grouped(self.framing)

    def steps_needed(self, steps: int) -> int:
        return (replace(self.framing, pad_mode="zeros") if self.is_centred else self.framing).samples_for(steps)


@dataclass(frozen=True, eq=False)
class Filter(Windowed):
    """A weighted sum over each window, band by band. The earliest step's weight comes first."""

    taps: np.ndarray


@dataclass(frozen=True)
class Preemphasis(Op):
    """`x[n] - coefficient * x[n - 1]`. The sample before the first is zero, or a second input."""

    coefficient: float
    #: Make the first result `3 * x[0] - x[1]`.
    extrapolates: bool = False
    degree = 1

    def grid(self, *grids: Grid) -> Grid:
        return replace(grids[0], history=grids[0].history + 1)

    def steps_needed(self, steps: int) -> int:
        return max(steps, 1 + self.extrapolates)


@dataclass(frozen=True)
class Smooth(Op):
    """`m[t] = m[t - 1] + share * (x[t] - m[t - 1])`, from `m[-1] = initial`. None stands for the first step."""

    share: float
    initial: float | None

    @property
    def memory(self) -> int:
        """The steps after which a step's weight is under 1e-20, which is 200 dB of power."""
        return math.ceil(math.log(1e-20) / math.log1p(-self.share)) if self.share < 1 else 1

    def grid(self, *grids: Grid) -> Grid:
        return replace(grids[0], history=grids[0].history + self.memory * grids[0].steps.hop)


@dataclass(frozen=True)
class TrimLike(Op):
    """The first input, without the steps at its end that the second lacks."""

    def shape(self, *shapes: Shape) -> Shape:
        return shapes[0]

    def grid(self, *grids: Grid) -> Grid:
        return grids[1].looking_as_far_as(grids[0])


# Ops that need the whole clip


class OverClip(Op):
    """Its result's length, or its values, follow from where the clip ends."""

    needs_whole_clip = True


@dataclass(frozen=True)
class Fit(OverClip):
    """Trims or pads to this many steps."""

    steps: int
    value: float = 0.0
    #: What the Spec calls `steps`, for the error if the stages after it need more.
    name: str = "The length"
    #: What follows a short input: `value`, `whole` copies of it and then zeros, or copies that `fill` the length. With
    #: None, it may not be short.
    padding: Literal["value", "whole", "fill"] | None = "value"

    def grid(self, *grids: Grid) -> Grid:
        is_waveform = grids[0].steps == Framing(1, 1)
        return replace(grids[0], fixed=self.steps, fixed_samples=self.steps if is_waveform else grids[0].fixed_samples)

    def steps_needed(self, steps: int) -> int:
        if steps > self.steps:
            raise MelError(f"{self.name} is {self.steps}, but the stages after it need at least {steps}.")
        return 1 if self.padding else self.steps

    def is_upset_by_silence(self, shape: Shape) -> bool:
        return bool(shape) or self.padding in ("whole", "fill")


@dataclass(frozen=True)
class Multiple(OverClip):
    """Pads the end, up to the next number of steps that the rule allows."""

    rounding: Rounding
    pad_mode: Literal["zeros", "edge"] = "zeros"
    degree = 1

    def grid(self, *grids: Grid) -> Grid:
        return grids[0].rounded(self.rounding)

    def steps_needed(self, steps: int) -> int:
        return self.rounding.steps_for(steps)


@dataclass(frozen=True)
class Limit(OverClip):
    """The first so many steps, or all of them if there are fewer."""

    steps: int
    #: As in Fit.
    name: str = "The limit"
    degree = 1

    def grid(self, *grids: Grid) -> Grid:
        return grids[0].rounded(Rounding(1, most=self.steps))

    def steps_needed(self, steps: int) -> int:
        if steps > self.steps:
            raise MelError(f"{self.name} is {self.steps}, but the stages after it need at least {steps}.")
        return steps


@dataclass(frozen=True)
class Resize(OverClip):
    """So many steps, by straight lines between the input's. The outer edges of the end steps stay where they are."""

    steps: int
    degree = 1

    def grid(self, *grids: Grid) -> Grid:
        return Grid(grids[0].steps, fixed=self.steps, is_resized=True)

    def steps_needed(self, steps: int) -> int:
        if steps > self.steps:
            raise MelError(f"Resizing leaves {self.steps} frames, but the stages after it need at least {steps}.")
        return 1

    def is_upset_by_silence(self, shape: Shape) -> bool:
        return True


@dataclass(frozen=True)
class Reduce(OverClip):
    """One step that sums up the clip: for each band, or for all of them together."""

    function: Literal["mean", "max"]
    over_bands: bool = False
    #: It is a maximum that stands for a minimum, which silence would lower.
    is_negated: bool = False

    def shape(self, *shapes: Shape) -> Shape:
        return (1,) * len(shapes[0]) if self.over_bands else shapes[0]

    def grid(self, *grids: Grid) -> Grid:
        return replace(grids[0], fixed=1)

    def steps_needed(self, steps: int) -> int:
        if steps > 1:
            raise MelError(f"A {self.function} over time leaves one frame, but the stages after it need {steps}.")
        return 1

    def is_upset_by_silence(self, shape: Shape) -> bool:
        return self.function == "mean" or self.is_negated


@dataclass(frozen=True)
class Count(OverClip):
    """One step that holds the number of the input's steps, which must be at least `least`."""

    least: int = 1

    def shape(self, *shapes: Shape) -> Shape:
        return ()

    def grid(self, *grids: Grid) -> Grid:
        return replace(grids[0], fixed=1)

    def steps_needed(self, steps: int) -> int:
        return self.least

    def is_upset_by_silence(self, shape: Shape) -> bool:
        return True
