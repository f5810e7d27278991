"""Normalising by the statistics of nearby frames."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.ir.framing import PadMode
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import PositiveFloat32, Stage


class SlidingNorm(Stage, kind="sliding_norm"):
    """Subtracts each band's mean over a window of frames that slides along the clip."""

    frames: int = Field(ge=2, le=1024, description="The window's length.")
    centred: bool = Field(default=True, description="False makes it end at the frame itself, so that nothing waits.")
    edges: Literal["symmetric", "reflect", "edge", "shorten"] = Field(
        default="symmetric", description="How the clip is padded. With `shorten` it is not, and the window holds fewer."
    )
    divide: bool = Field(
        default=False, description="Then divide by the result's own sliding deviation, as speechpy's `cmvnw` does."
    )
    epsilon: PositiveFloat32 = Field(default=1e-10, description="Added to that deviation.")

    magnifies_rounding = True
    examples = [
        {"frames": 101, "divide": True, "epsilon": 0.01},
        {"frames": 8, "edges": "reflect"},
        {"frames": 11, "edges": "shorten"},
        {"frames": 20, "centred": False, "edges": "shorten", "divide": True, "epsilon": 0.01},
    ]

    @property
    def _reach(self) -> tuple[int, int]:
        before = self.frames // 2 if self.centred else self.frames - 1
        return before, self.frames - 1 - before

    def build(self, x: Signal) -> Signal:
        (before, after), places = self._reach, np.arange(self.frames - 1)
        # The mean is taken off as a sum of the steps between neighbours, so a steady band comes to exactly zero.
        mode: PadMode = "edge" if self.edges == "shorten" else self.edges
        steps = x.pad(before, after, mode, repeats=True).filter(np.array([-1.0, 1.0]))
        total = steps.filter(np.where(places < before, places + 1.0, places + 1.0 - self.frames))
        if self.edges != "shorten":
            centred = total / self.frames
            return self._divided(centred, lambda y: self._sum(y, mode) / self.frames)

        ones, is_before = x.take_bands(0, 1).clip(1, 1), np.arange(self.frames) < before
        # Before a stream's first frame it would be zero.
        count = self._sum(ones, "zeros").clip(low=1)
        missing_before = ones.pad(before, after).filter(is_before * -1.0) + before
        total = total - missing_before * steps.filter((places < before) * 1.0)
        if after:
            total = total + (count + missing_before).affine(-1, self.frames) * steps.filter((places >= before) * 1.0)
        return self._divided(total / count, lambda y: self._sum(y, "zeros") / count)

    def _sum(self, x: Signal, mode: PadMode) -> Signal:
        return x.pad(*self._reach, mode, repeats=True).filter(np.ones(self.frames))

    def _divided(self, centred: Signal, mean_of: Callable[[Signal], Signal]) -> Signal:
        if self.divide:
            variance = mean_of(centred.apply("square")) - mean_of(centred).apply("square")
            centred = centred / (variance.clip(low=0).smooth_sqrt() + self.epsilon)
        return centred.described(unit="normalised value")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values = np.asarray(x)
        centred = np.stack(
            [(frame - window).mean(0) for frame, window in zip(values, self._windows(values), strict=True)]
        )
        # A steady band must give zero, but some libraries round equal frames differently, and epsilon magnifies that.
        centred[:, np.ptp(values, 0) <= 1e-13 * abs(values).max()] = 0
        if not self.divide:
            xp.note_subtraction(values)
            return xp.array(centred)
        deviation = np.stack([window.std(0) for window in self._windows(centred)])
        xp.note_division(values, np.where(deviation > 0, deviation, np.inf).min(0), self.epsilon)
        return xp.array(centred / (deviation + self.epsilon))

    def _windows(self, x: np.ndarray) -> Iterator[np.ndarray]:
        before, after = self._reach
        if self.edges == "shorten":
            return (x[max(0, frame - before) : frame + after + 1] for frame in range(len(x)))
        padded = np.pad(x, [(before, after), (0, 0)], self.edges)
        return (padded[frame : frame + self.frames] for frame in range(len(x)))
