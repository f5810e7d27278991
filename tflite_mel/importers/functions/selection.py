"""The stages that take bands in a given order, from one step or from several."""

import numpy as np

from tflite_mel.importers.functions.trace import Step
from tflite_mel.stages.bands import Bands
from tflite_mel.stages.copies import Copies
from tflite_mel.stages.deltas import Deltas
from tflite_mel.stages.fourier_parts import FourierParts
from tflite_mel.stages.frames import Frames
from tflite_mel.stages.matrix import Matrix
from tflite_mel.stages.mfcc import Mfcc
from tflite_mel.stages.scale import ScaleAndShift
from tflite_mel.stages.summary import Summary

#: More slices side by side than these are harder to read than a matrix.
_MOST_SLICES = 6


def with_bands(step: Step) -> Step:
    """Samples become frames of one band."""
    return step.then(Frames, length=1, hop=1) if step.is_samples else step


def selected(step: Step, bands: np.ndarray) -> Step:
    """Returns these bands of a term, in this order."""
    stage, last = step.stage, int(bands.max())
    if isinstance(stage, Mfcc) and last + 1 < step.bands:
        step = step.source.then(Mfcc, **dict(stage, coefficients=last + 1))
    if np.array_equal(bands, np.arange(step.bands)):
        return step
    step, strides = with_bands(step), set(np.diff(bands).tolist()) or {1}
    if len(strides) == 1 and (stride := strides.pop()):
        start, stop = int(bands[0]), int(bands[-1]) + np.sign(stride)
        is_from_the_edge = start == (0 if stride > 0 else step.bands - 1)
        return step.then(
            Bands, start=None if is_from_the_edge else start, stop=stop if 0 <= stop < step.bands else None, step=stride
        )
    period = len(np.unique(bands))
    if 1 < len(bands) // period <= 16 and np.array_equal(bands, np.tile(bands[:period], len(bands) // period)):
        return selected(step, bands[:period]).then(Copies, count=len(bands) // period)
    slices = np.split(bands, np.flatnonzero(abs(np.diff(bands)) != 1) + 1)
    if 1 < len(slices) <= _MOST_SLICES:
        return side_by_side([selected(step, part) for part in slices])
    return step.then(Matrix, values=np.equal.outer(np.arange(step.bands), bands) * 1.0)


def constant_bands(like: Step, values: list[float]) -> Step:
    """Returns a term that has these values in each frame of `like`."""
    zeros = selected(with_bands(like), np.array([0])).then(Matrix, values=[[0.0] * len(values)])
    return zeros.then(ScaleAndShift, shift=values) if any(values) else zeros


def side_by_side(steps: list[Step]) -> Step:
    """Neighbours that one stage can give together become that stage."""
    parts = [steps[0]]
    for step in steps[1:]:
        parts[-1:] = _as_one(parts[-1], step) or [parts[-1], step]
    first, *others = map(with_bands, parts) if len(parts) > 1 else parts
    return first.joined("bands", *others) if others else first


def _as_one(first: Step, second: Step) -> list[Step] | None:
    a, b = first.stage, second.stage
    if first.inputs != second.inputs or first.is_samples:
        return None
    if isinstance(a, FourierParts) and a.parts == "real" and b == FourierParts(n_fft=a.n_fft, parts="imaginary"):
        return [first.source.then(FourierParts, n_fft=a.n_fft)]
    if not (isinstance(a, Summary) and isinstance(b, Summary)):
        return None
    if a.per_band != b.per_band or set(a.statistics) & set(b.statistics):
        return None
    return [first.source.then(Summary, **dict(a, statistics=a.statistics + b.statistics, ddof=a.ddof or b.ddof))]


def begins_with(whole: Step, part: Step) -> bool:
    """Returns whether the first bands of `whole` are `part`, as those of `deltas` are its input."""
    if not isinstance(whole.stage, Deltas) or whole is part:
        return False
    has_fewer_orders = whole.stage.order == 2 and part.stage == whole.stage.model_copy(update={"order": 1})
    return whole.source is (part.source if has_fewer_orders else part)
