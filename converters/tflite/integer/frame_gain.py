"""Brings each int16 frame up to full scale before the DFT, which makes the DFT's rounding relative to the frame."""

from dataclasses import dataclass

import numpy as np

from ..builder import Tensor
from .builder import IntegerBuilder

#: The first DFT stage's range is this far under its worst case. The few sounds that need more are turned down.
HEADROOM = 4
#: From 1 up these are whole numbers, and so exact.
_BOOSTS = np.array([1 / 4, 1 / 2, 1, *(n << k for k in range(9) for n in (2, 3)), 1024, 2048, 4096])
_CUTS = np.rint(np.geomspace(0.9 / HEADROOM, 1, 7) * 2**14) / 2**14
LEAST_GAIN = float(_BOOSTS[0] * _CUTS[0])
#: The range of a correction that holds what a first, rounded result lost.
_FINE = 2.0**-14


@dataclass(frozen=True)
class Prepared:
    """Frames as rows, with their linear steps done: `main * unit + correction + offset`."""

    main: Tensor
    unit: float
    correction: Tensor | None
    #: [rows, 1]. It goes round the first DFT stage, whose rounding would otherwise be relative to it.
    offset: Tensor | None
    #: [rows, 1]. Zero for a frame whose spectrum is exactly zero.
    activity: Tensor


def prepare(
    g: IntegerBuilder, frames: Tensor, previous: Tensor | None, coefficient: float, remove_mean: bool
) -> Prepared:
    """`previous` holds each sample's predecessor, where there is pre-emphasis."""
    rows, length = frames.shape
    zero = g.constant(0.0, frames.scale)
    # The highest sample, and minus the lowest.
    extremes = g.row_max(g.concat([frames, g.sub(zero, frames)]).reshape(rows, 2, length)).reshape(rows, 2)
    activity = g.dense(extremes if remove_mean else g.abs(extremes), [[1], [1]], 1.0, step=1)
    if previous is None and not remove_mean:
        # The offset is how far the frame stays from zero: none for ordinary sound. Removing it cannot overflow.
        offset = g.dense(g.sub(zero, extremes, relu=True), [[-1], [1]], 1.0, step=1)
        return Prepared(g.sub(frames, offset), 1, None, offset, activity)

    # Pre-emphasis takes 30 dB off the low frequencies, so its result needs more than 16 bits.
    step = 2.0**-14
    coefficient = round(coefficient / step) * step
    terms, weights = [frames], [1.0]
    if previous is not None:
        terms, weights = [*terms, previous], [*weights, -coefficient]
    if remove_mean:
        mean, mean_correction = _in_two_parts(g, frames, np.full(length, 1 / length), 1, 1 / length)
        terms, weights = [*terms, g.add(mean, g.constant(np.zeros(length)))], [*weights, coefficient - 1]
    stacked = g.concat([term.reshape(-1, 1) for term in terms])
    main, correction = (part.reshape(rows, length) for part in _in_two_parts(g, stacked, np.array(weights), 2, step))
    if remove_mean:
        correction = g.add(correction, g.mul(mean_correction, g.constant(coefficient - 1)))
    return Prepared(main, 2, correction, None, activity)


def _in_two_parts(g: IntegerBuilder, x: Tensor, weights: np.ndarray, unit: float, step: float) -> tuple[Tensor, Tensor]:
    """`x @ weights / unit`, rounded, and then what that lost, which the 64-bit accumulator still has exactly."""
    main = g.matmul(x, weights[:, None] / unit, 1.0, step=step / unit)
    return main, g.matmul(g.concat([x, main]), np.append(weights, -unit)[:, None], max(_FINE, step / 64), step=step)


@dataclass(frozen=True)
class Amplified:
    """Windowed frames, each at its own gain."""

    frames: Tensor
    #: The offset after the whole gain, with a full scale of `1 / offset_scale`.
    offset: Tensor | None
    #: [rows, steps]: which steps the gain took. The last column is set for a silent frame.
    flags: Tensor


def amplify(
    g: IntegerBuilder, frames: Prepared, window: np.ndarray, column_limit: float, offset_scale: float
) -> Amplified:
    """Windows the frames, at the greatest gain at which nothing overflows.

    `window` is [rows, columns], as the first DFT stage sees it. Only each row's shape is applied here. That
    stage's weights take `row_peaks(window)`, which scales this step's rounding noise down as well.
    """

    # The share of full scale at the least boost. A frame that is not silent gets at least one unit.
    terms = [g.row_max(g.abs(frames.main)), g.minimum(frames.activity, frames.activity.scale)]
    weights = [frames.unit * _BOOSTS[0], 1]
    if frames.offset:
        terms, weights = [*terms, g.abs(frames.offset)], [*weights, offset_scale * _BOOSTS[0]]
    level = g.matmul(g.concat(terms), np.array(weights)[:, None], 1.0, step=2.0**-14)
    boost, boost_flags = _greatest_fitting(g, level, _BOOSTS, step=_BOOSTS[0], flag_zero=True)
    x = g.mul(frames.main, boost if frames.unit == 1 else g.add(boost, boost))
    if frames.correction:
        x = g.add(x, g.mul(frames.correction, boost, 1.0))
    x = g.pad_time(x, 0, window.size - x.shape[1])

    # No output of the first stage exceeds its column's sum of windowed magnitudes.
    sums = g.column_sums(g.abs(x).reshape(-1, *window.shape), abs(window), column_limit / _CUTS[0])
    cut, cut_flags = _greatest_fitting(g, g.row_max(sums), _CUTS, step=2.0**-14, flag_zero=False)
    # The cut goes into the window, so that the samples are rounded only once.
    shape = (window / row_peaks(window)).ravel()
    x = g.mul(x, g.mul(cut, g.constant(shape), 1.0))
    offset = frames.offset and g.mul(g.mul(frames.offset, boost, 1 / offset_scale), cut)
    return Amplified(x, offset, g.concat([cut_flags, boost_flags]))


def row_peaks(window: np.ndarray) -> np.ndarray:
    """The largest magnitude in each row of the window."""
    return np.maximum(abs(window).max(1, keepdims=True), 1e-9)


def log_gain(g: IntegerBuilder, flags: Tensor, power: int, top: float) -> Tensor:
    """`ln((gain / LEAST_GAIN) ** power)`. For a silent frame it is `top`, which takes the frame to the floor."""
    step = top / (g.full - 1)
    # The totals are rounded, not the steps, so that errors do not add up.
    steps = [np.diff(np.rint(power * np.log(gains / gains[0]) / step)) * step for gains in (_CUTS, _BOOSTS)]
    return g.matmul(flags, np.concatenate([*steps, [top]])[:, None] / flags.scale, top, step=step / flags.scale)


def _greatest_fitting(
    g: IntegerBuilder, level: Tensor, gains: np.ndarray, *, step: float, flag_zero: bool
) -> tuple[Tensor, Tensor]:
    """`level` is the share of full scale at the first gain. Gives the gain, and a flag for each step up to it."""
    # A level that flags zero has had a unit added, which covers its rounding. Any other needs a unit to spare.
    limits = np.floor(gains[0] / gains[1:] / level.scale) + (1 if flag_zero else -1)
    thresholds = level.scale * np.append(limits, [1] * flag_zero)
    flags = g.minimum(g.sub(g.constant(thresholds, level.scale), level, relu=True), level.scale)
    increments = np.array([*np.diff(gains), *[0] * flag_zero])[:, None] / flags.scale
    added = g.matmul(flags, increments, step * g.full, step=step / flags.scale)
    return g.add(added, g.constant(gains[0], step)), flags
