"""Ops that need the whole clip."""

from dataclasses import dataclass, replace
from typing import Literal

from tflite_mel.errors import MelError
from tflite_mel.ir.framing import Framing, Rounding
from tflite_mel.ir.grid import Grid
from tflite_mel.ir.ops.base import Op, Shape


class OverClip(Op):
    """An op whose result's length, or whose values, follow from where the clip ends."""

    needs_whole_clip = True


@dataclass(frozen=True)
class PadOrTrim(OverClip):
    """The input, trimmed or padded to `steps`."""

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

    def changes_with_zero_padding(self, shape: Shape) -> bool:
        return bool(shape) or self.repeats

    @property
    def repeats(self) -> bool:
        """Whether a short input is followed by copies of itself."""
        return self.padding in ("whole", "fill")

    @property
    def is_summary(self) -> bool:
        return self.steps == 1

    @property
    def only_moves(self) -> bool:
        return not self.value


@dataclass(frozen=True)
class PadToMultiple(OverClip):
    """The input, padded at its end to the next number of steps that `rounding` allows."""

    rounding: Rounding
    pad_mode: Literal["zeros", "edge"] = "zeros"
    degree = 1
    only_moves = True

    def grid(self, *grids: Grid) -> Grid:
        return grids[0].rounded(self.rounding)

    def steps_needed(self, steps: int) -> int:
        return self.rounding.steps_for(steps)

    def changes_with_zero_padding(self, shape: Shape) -> bool:
        return bool(self.rounding.least) and (bool(shape) or self.pad_mode != "zeros")


@dataclass(frozen=True)
class Limit(OverClip):
    """The input's first `steps` steps, or all of them if there are fewer."""

    steps: int
    #: What the Spec calls `steps`, for the error if the stages after it need more.
    name: str = "The limit"
    degree = 1
    only_moves = True

    def grid(self, *grids: Grid) -> Grid:
        return grids[0].rounded(Rounding(1, most=self.steps))

    def steps_needed(self, steps: int) -> int:
        if steps > self.steps:
            raise MelError(f"{self.name} is {self.steps}, but the stages after it need at least {steps}.")
        return steps


@dataclass(frozen=True)
class Resize(OverClip):
    """The input, stretched to `steps` by straight lines. The outer edges of its end steps stay where they are."""

    steps: int
    degree = 1
    spans_its_input = True

    def grid(self, *grids: Grid) -> Grid:
        return Grid(grids[0].steps, fixed=self.steps, is_resized=True)

    def steps_needed(self, steps: int) -> int:
        if steps > self.steps:
            raise MelError(f"Resizing leaves {self.steps} frames, but the stages after it need at least {steps}.")
        return 1

    def changes_with_zero_padding(self, shape: Shape) -> bool:
        return True


@dataclass(frozen=True)
class Reduce(OverClip):
    """One step that sums up the clip: for each band, or for all of them together."""

    function: Literal["mean", "max"]
    over_bands: bool = False
    #: The maximum stands for a minimum, which silence would lower.
    is_negated: bool = False
    is_summary = True
    spans_its_input = True

    def shape(self, *shapes: Shape) -> Shape:
        return (1,) * len(shapes[0]) if self.over_bands else shapes[0]

    def grid(self, *grids: Grid) -> Grid:
        return replace(grids[0], fixed=1)

    def steps_needed(self, steps: int) -> int:
        if steps > 1:
            raise MelError(f"A {self.function} over time leaves one frame, but the stages after it need {steps}.")
        return 1

    def changes_with_zero_padding(self, shape: Shape) -> bool:
        return self.function == "mean" or self.is_negated


@dataclass(frozen=True)
class Count(OverClip):
    """One step that holds the number of the input's steps, which must be at least `least`."""

    least: int = 1
    inputs_read = 0

    def shape(self, *shapes: Shape) -> Shape:
        return ()

    def grid(self, *grids: Grid) -> Grid:
        return replace(grids[0], fixed=1)

    def steps_needed(self, steps: int) -> int:
        return self.least

    def changes_with_zero_padding(self, shape: Shape) -> bool:
        return True
