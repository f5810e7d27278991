"""Resizing by the filter of a library for pictures."""

import bisect
import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from tflite_mel.errors import MelError
from tflite_mel.filters.resizing import FILTERS, Library, Resizer
from tflite_mel.ir import ops, resizing
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_FRAMES, BandCount
from tflite_mel.stages.resize import Resize
from tflite_mel.stages.rounding import Round

#: Up to this many frames, the weights for a fixed length are a constant.
_MOST_KNOWN = 4096
#: How far float32 may move a level before it is rounded, and how far one 11-bit weight that rounds the other way does.
_DOUBT, _DOUBT_OF_A_WEIGHT = 0.004, 0.13
_Axis = Literal["frames", "bands"]
_Factor = Annotated[float, Field(ge=1e-4, le=1e4)]
_Filter = Literal[tuple(dict.fromkeys(name for names in FILTERS.values() for name in names))]  # type: ignore[valid-type]
#: The least and the most that each value may be.
_Bounds = tuple[np.ndarray, np.ndarray]


class Rescale(Resize, kind="rescale"):
    """Resizes the features as a picture, with the filter of one library.

    | `library` | `filter` |
    |---|---|
    | `pillow` | `nearest`, `box`, `linear`, `hamming`, `cubic`, `lanczos3`, `mks2013`, `mks2021` |
    | `opencv` | `nearest`, `area`, `linear`, `cubic`, `lanczos4` |
    | `pytorch` | `nearest`, `nearest_exact`, `area`, `linear`, `cubic` |
    | `tensorflow` | `nearest`, `area`, `linear`, `cubic`, `mitchell`, `gaussian`, `lanczos3`, `lanczos5` |
    | `scipy`, also for scikit-image | `nearest`, `linear`, `spline2` to `spline5` |
    """

    frames: BandCount | None = Field(
        default=None, description="How many there are afterwards. This needs the whole clip."
    )
    library: Library = Field(
        default="pillow", description="Each places its pixels and treats the edges in its own way."
    )
    filter: _Filter = Field(default="cubic", description="One that the library has.")  # type: ignore[valid-type]
    channels: BandCount = Field(
        default=1, description="The bands are so many equal groups, each of which gets `bands`."
    )
    antialias: bool = Field(
        default=False,
        description="Smooth what shrinks, as PyTorch, TensorFlow and scikit-image can. Pillow always does.",
    )
    align_corners: bool = Field(
        default=False, description="Keep the centres of the end pixels in place, for `pytorch` and `scipy`."
    )
    pad_mode: Literal["reflect", "symmetric", "edge", "zeros", "cut"] = Field(
        default="reflect",
        description="For `scipy`, what lies outside. It calls these `mirror`, `reflect`, `nearest`, `grid-constant` "
        "and `constant`.",
    )
    frames_factor: _Factor | None = Field(
        default=None, description="Space the new frames by this factor, and not by the ratio of the two sizes."
    )
    bands_factor: _Factor | None = Field(default=None, description="Likewise for the bands.")
    in_bytes: bool = Field(
        default=False, description="Take and give whole numbers from 0 to 255, rounded as the library does."
    )
    weight_bits: Literal[8, 11, 22] | None = Field(
        default=None, description="Round the weights to so many bits. For bytes, Pillow has 22 and OpenCV mostly 11."
    )
    width: _Axis = Field(default="frames", description="The picture's horizontal axis, which is resized first.")
    tall_first: bool = Field(
        default=False,
        description="As from Pillow 13 on, resize the height first if it loses over twice as many pixels as the width.",
    )

    examples = [
        {"bands": 20, "channels": 2, "library": "opencv", "filter": "lanczos4"},
        {"frames": 20, "bands": 30},
    ]

    @model_validator(mode="after")
    def _check(self) -> "Rescale":
        if self.filter not in FILTERS[self.library]:
            raise ValueError(
                f"{self.library} has no filter '{self.filter}'. Use one of {', '.join(FILTERS[self.library])}"
            )
        is_interpolated = self.library == "pytorch" and self.filter in ("linear", "cubic") and not self.antialias
        if self.align_corners and self.library != "scipy" and not is_interpolated:
            raise ValueError("'align_corners' needs scipy, or pytorch's linear or cubic with no 'antialias'")
        if self.library == "scipy" and (self.frames_factor or self.bands_factor or self.weight_bits):
            raise ValueError("scipy has no factors and no 'weight_bits'")
        return self

    def passes(self, frames: int, bands: int) -> list[tuple[_Axis, Resizer]]:
        """Returns each axis that is resized and its rule, in the order that they have for an input of these sizes."""
        counts: dict[_Axis, int] = {"frames": frames, "bands": bands // self.channels}
        sizes, factors = (self.frames, self.bands), (self.frames_factor, self.bands_factor)
        options = self.antialias, self.align_corners, self.pad_mode
        rules = {
            axis: Resizer(self.library, self.filter, size, *options, factor, self.weight_bits)
            for axis, size, factor in zip(counts, sizes, factors, strict=True)
            if size
        }
        if (self.library, self.filter) == ("opencv", "area"):
            both_shrink = all(rule.spacing(counts[axis]) >= 1 for axis, rule in rules.items())
            changes: dict[str, Any] = {"weight_bits": None} if both_shrink else {"both_shrink": False}
            rules = {axis: replace(rule, **changes) for axis, rule in rules.items()}
        passes = sorted(rules.items(), key=lambda item: item[0] != self.width)
        losses = [counts[axis] - rule.size for axis, rule in passes]
        return passes[::-1] if self.tall_first and len(passes) == 2 and losses[1] > max(2 * losses[0], 0) else passes

    def _truncates(self, axis: _Axis, resizer: Resizer) -> bool:
        """Returns whether this is the vertical pass in which OpenCV drops the low bits of both its products."""
        has_two_taps = resizer.family == "taps" and resizer.kernel.reach == 1
        return self.in_bytes and resizer.weight_bits == 11 and has_two_taps and axis != self.width

    def build(self, x: Signal) -> Signal:
        if x.bands % self.channels:
            raise MelError(f"{x.origin.key}.channels is {self.channels}, which does not divide the {x.bands} bands.")
        short, long = (self.passes(x.node.grid.fixed or frames, x.bands) for frames in (1, MAX_FRAMES))
        result = self._built(x, long)
        if short != long:
            # The library chooses by the picture's sizes, so the model works out both and keeps one.
            least = bisect.bisect(range(1, MAX_FRAMES), False, key=lambda n: self.passes(n, x.bands) == long) + 1
            is_short = x.for_key("frames").count().affine(-1, least).clip(0, 1)
            result = result * is_short.affine(-1, 1) + self._built(x, short) * is_short
        result = result.described(content="bands") if self.bands else result
        return result.noting(has_jumps=True) if self.in_bytes else result

    def _built(self, given: Signal, passes: list[tuple[_Axis, Resizer]]) -> Signal:
        x = given
        for axis, resizer in passes:
            if self._truncates(axis, resizer):
                quarters = self._sums((x * 128).apply("floor") / 32, axis, resizer, apart=True)
                x = (quarters[0].apply("floor") + quarters[1].apply("floor")) / 4
            else:
                [x] = self._sums(x, axis, resizer)
            x = _as_bytes(x) if self.in_bytes and self.library == "pillow" else x
        if not self.in_bytes or self.library == "pillow":
            return x
        if not _ties_go_to_even(passes):
            return _as_bytes(x)
        if self.frames and given.bands == 2 * self.channels * (self.bands or 0):
            x = x + (given.count() - 2 * self.frames).apply("abs").clip(high=1).affine(-0.125, 0.125)
        return Round().build(x.clip(0, 255))

    def _sums(self, x: Signal, axis: _Axis, resizer: Resizer, *, apart: bool = False) -> list[Signal]:
        """Resizes one axis. With `apart`, there is a result for each of the kernel's taps."""
        count = x.bands // self.channels if axis == "bands" else x.node.grid.fixed
        if axis == "frames" and not (count and count <= _MOST_KNOWN):
            return [part.described(origin=x.origin) for part in _at_any_length(x.for_key("frames"), resizer, apart)]
        assert count

        def times(matrix: Callable[[], np.ndarray]) -> Signal:
            if axis == "bands":
                return x.matmul(lambda: np.kron(np.eye(self.channels), matrix()), self.channels * resizer.size)
            return x.for_key("frames").then(ops.StepMatrix(resizer.size, matrix)).described(origin=x.origin)

        if apart:
            return [times(lambda tap=tap: resizer.taps(count)[tap]) for tap in range(2)]  # type: ignore[misc]
        if resizer.weight_bits != 22 or not self.in_bytes:
            return [times(lambda: resizer.matrix(count))]
        # With half of each weight's bits, float32 holds a sum exactly, and so ties round as they do in Pillow.
        upper = functools.cache(lambda: np.rint(resizer.matrix(count) * 2**11))
        return [(times(upper) + times(lambda: resizer.matrix(count) * 2**11 - upper()).apply("floor")) / 2**11]

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        bounds = xp.bounds(x)
        resizers = self.passes(*bounds[0].shape)
        has_coarse_weights = any(
            own.weight_bits == 11 and own.family == "taps" and own.kernel.reach > 1 for _, own in resizers
        )
        doubt = abs(xp.nudge) * (_DOUBT_OF_A_WEIGHT if has_coarse_weights else _DOUBT)

        def floored(low: np.ndarray, high: np.ndarray) -> _Bounds:
            return np.floor(low - doubt), np.floor(high + doubt)

        def as_bytes(low: np.ndarray, high: np.ndarray) -> _Bounds:
            return floored(np.clip(low, 0, 255) + 0.5, np.clip(high, 0, 255) + 0.5)

        for axis, resizer in resizers:
            low, high = (self._lines(side, axis) for side in bounds)
            if self._truncates(axis, resizer):
                low, high = np.floor(low * 128) / 32, np.floor(high * 128) / 32
                low, high = np.sum([floored(tap.T @ low, tap.T @ high) for tap in resizer.taps(len(low))], 0) / 4
            else:
                middle = resizer.applied((low + high) / 2)
                margin = abs(resizer.matrix(len(low))).T @ (high - low) / 2 if np.any(high > low) else 0
                low, high = middle - margin, middle + margin
            low, high = as_bytes(low, high) if self.in_bytes and self.library == "pillow" else (low, high)
            bounds = self._picture(low, axis), self._picture(high, axis)
        is_halved = np.shape(x) == (2 * len(bounds[0]), 2 * bounds[0].shape[1])
        if self.in_bytes and _ties_go_to_even(resizers) and not is_halved and not xp.nudge:
            return xp.array(np.rint(bounds[0].clip(0, 255).round(9)))
        bounds = as_bytes(*bounds) if self.in_bytes and self.library != "pillow" else bounds
        return xp.array(bounds[xp.nudge > 0])

    def _lines(self, picture: np.ndarray, axis: _Axis) -> np.ndarray:
        """Returns [frames, bands] as a matrix whose columns run along the axis."""
        return picture if axis == "frames" else picture.reshape(len(picture) * self.channels, -1).T

    def _picture(self, lines: np.ndarray, axis: _Axis) -> np.ndarray:
        return lines if axis == "frames" else lines.T.reshape(-1, self.channels * len(lines))


def _ties_go_to_even(passes: list[tuple[_Axis, Resizer]]) -> bool:
    """Returns whether the result is OpenCV's mean over an area. Only a mean of two by two pixels rounds a tie up."""
    return any((resizer.library, resizer.family) == ("opencv", "coverage") for _, resizer in passes)


def _as_bytes(x: Signal) -> Signal:
    return (x.clip(0, 255) + 0.5).apply("floor")


def _at_any_length(x: Signal, resizer: Resizer, apart: bool) -> list[Signal]:
    if not resizing.takes_any_length(resizer):
        raise MelError(
            f"With these keys, {x.origin.key} needs up to {_MOST_KNOWN} frames of a fixed number. Put 'length' first."
        )
    parts, values = resizing.Weights(x, resizer).parts(), resizing.prepared(x, resizer)
    parts = parts if apart else [functools.reduce(operator.add, parts)]
    return [values.then(ops.WeightedSteps(resizer.size), weights) for weights in parts]
