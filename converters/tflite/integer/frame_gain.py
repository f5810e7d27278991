"""Brings each int16 frame up to full scale before the DFT, which makes the DFT's rounding relative to the frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..builder import Tensor
from .int16_builder import Int16Builder

#: The first DFT stage's range is this far under its worst case. The few sounds that need more are turned down.
HEADROOM = 4
#: From 1 up these are whole numbers, and so exact.
_BOOSTS = np.array([1 / 4, 1 / 2, 1, *(n << k for k in range(9) for n in (2, 3)), 1024, 2048, 4096])
_CUTS = np.rint(np.geomspace(0.9 / HEADROOM, 1, 7) * 2**14) / 2**14
LEAST_GAIN = float(_BOOSTS[0] * _CUTS[0])
#: The range of a correction that holds what a first, rounded result lost.
_FINE = 2.0**-12


@dataclass(frozen=True)
class Prepared:
    """Frames as rows, with their linear steps done: `(main + correction) * unit + offset`."""

    main: Tensor
    unit: int
    correction: Tensor | None
    #: [rows, 1], negated. It goes round the first DFT stage, whose rounding would otherwise be relative to it.
    minus_offset: Tensor | None
    #: [rows, 2 or 3]: how far `main + offset` reaches from zero, and then the offset's size or the samples' extremes.
    measures: Tensor
    #: Their weights in a sum that is zero for a frame whose spectrum is exactly zero.
    activity: list[int]


def prepare(
    g: Int16Builder, frames: Tensor, previous: Tensor | None, coefficient: float, remove_mean: bool
) -> Prepared:
    """`previous` holds each sample's predecessor, where there is pre-emphasis."""
    rows, length = frames.shape
    extremes = _extremes(g, frames)
    if previous is None and not remove_mean:
        # The offset is how far the frame stays from zero: none for ordinary sound. Removing it cannot overflow.
        gaps = g.dense(extremes, -np.eye(2), 1.0, step=1, relu=True)
        minus_offset = g.dense(gaps, [[1], [-1]], 1.0, step=1)
        measures = g.concat([g.row_max(extremes), gaps])
        return Prepared(g.add(frames, minus_offset), 1, None, minus_offset, measures, [1, 0, 0])

    # Pre-emphasis takes 30 dB off the low frequencies, so its result needs more than 16 bits.
    numerator, denominator = _as_fraction(coefficient)
    terms = [(frames, denominator), *([(previous, -numerator)] if previous else [])]
    if remove_mean:
        mean = g.dense(frames, np.full((length, 1), 1 / length), 1.0, step=1 / length)
        means = g.broadcast(mean, frames.shape)
        terms.append((means, numerator - denominator))
    # The accumulator still has exactly what rounding the first result lost.
    main = _weighted_sum(g, terms, 2 * denominator, 1.0)
    correction = _weighted_sum(g, [*terms, (main, -2 * denominator)], 2 * denominator, _FINE)
    if remove_mean:
        share = (1 - numerator / denominator) / 2 / length
        weights = np.repeat([-share, share], length)[:, None]
        if share:
            rest = g.dense(g.concat([frames, means]), weights, max(_FINE, abs(share) / 100), step=abs(share))
            correction = g.add(correction, rest)
    # With its mean removed, a frame is silent if its samples are all the same.
    activity = extremes if remove_mean else g.dense(extremes, np.eye(2), 1.0, step=1, relu=True)
    measures = g.concat([g.row_max(_extremes(g, main)), activity]).reshape(rows, 3)
    return Prepared(main, 2, correction, None, measures, [0, 1, 1])


def _extremes(g: Int16Builder, x: Tensor) -> Tensor:
    """[rows, 2]: the highest value, and minus the lowest."""
    rows, length = x.shape
    return g.row_max(g.concat([x, g.scaled(x, -1)]).reshape(rows, 2, length)).reshape(rows, 2)


def _as_fraction(coefficient: float) -> tuple[int, int]:
    """Whole numbers serve as exact weights. The usual coefficients, such as 0.97, need no more than eight bits."""
    fractions = (Fraction(coefficient).limit_denominator(127 * copies) for copies in range(1, 64))
    fraction = next(each for each in fractions if abs(each - coefficient) <= 2.0**-13)
    # A small denominator would ask the kernel for a larger multiplier than it has.
    factor = -(-32 // fraction.denominator)
    return fraction.numerator * factor, fraction.denominator * factor


def _weighted_sum(g: Int16Builder, terms: Sequence[tuple[Tensor, int]], divisor: int, top: float) -> Tensor:
    """Value by value. A term whose weight is too large for int8 comes several times."""
    parts = [(x, (weight + i) // n) for x, weight in terms for n in [-(-abs(weight) // 127)] for i in range(n)]
    # A few values in each row share the cost of starting it.
    width = next(n for n in (4, 3, 5, 2, 1) if terms[0][0].size % n == 0)
    matrix = np.vstack([np.eye(width) * weight / divisor for _, weight in parts])
    rows = g.concat([x.reshape(-1, width) for x, _ in parts])
    return g.dense(rows, matrix, top, step=1 / divisor).reshape(*terms[0][0].shape)


@dataclass(frozen=True)
class Gains:
    """Each frame's gain, as flags for the steps that it took: [rows, steps]. Boosts end with a flag for silence."""

    boosts: Tensor
    cuts: Tensor


@dataclass(frozen=True)
class Amplified:
    """Windowed frames, each at its own gain."""

    frames: Tensor
    #: The offset after the whole gain, with a full scale of `1 / offset_scale`.
    minus_offset: Tensor | None
    gains: Gains


def amplify(
    g: Int16Builder, frames: Prepared, window: np.ndarray, column_limit: float, offset_scale: float
) -> Amplified:
    """Windows the frames, at the greatest gain at which nothing overflows.

    `window` is [rows, columns], as the first DFT stage sees it. Only each row's shape is applied here. That
    stage's weights take `row_peaks(window)`, which scales this step's rounding noise down as well.
    """
    # Neither the frame less its offset, nor the offset at its own scale, may overflow.
    beyond = offset_scale - 1 if frames.minus_offset else 0
    weights = np.array([frames.unit, beyond, beyond])
    step = 2.0 ** math.ceil(math.log2(abs(weights).max() / 127))
    # A correction is at most a few steps.
    limits = g.full / _BOOSTS[1:] - 4 * bool(frames.correction) - 0.5
    codes = np.array([*[np.ceil(weights / step)] * len(limits), frames.activity]).T
    boosts = _is_at_most(g, frames.measures, codes, np.append(limits / step, 0))
    boost = _chosen(g, boosts, np.append(_BOOSTS, _BOOSTS[-1]), _BOOSTS[0])
    x = g.mul(frames.main, boost, 1 / frames.unit)
    if frames.correction:
        x = g.add(x, g.mul(frames.correction, boost, x.top))
    if padding := window.size - x.shape[1]:
        x = g.pad_time(x, 0, padding)

    # No output of the first stage exceeds its column's sum of windowed magnitudes.
    sums = g.column_sums(g.abs(x).reshape(-1, *window.shape), abs(window), column_limit / _CUTS[0])
    cuts = _is_at_most(g, g.row_max(sums), np.ones((1, len(_CUTS) - 1)), g.full * _CUTS[0] / _CUTS[1:] - 2)
    cut = _chosen(g, cuts, _CUTS, 2.0**-14)
    # The cut goes into the window, so that the samples are rounded only once.
    shape = (window / row_peaks(window)).ravel()
    x = g.mul(x, g.mul(cut, g.constant(shape), 1.0))
    offset = frames.minus_offset and g.mul(g.mul(frames.minus_offset, boost, 1 / offset_scale), cut)
    return Amplified(x, offset, Gains(boosts, cuts))


def row_peaks(window: np.ndarray) -> np.ndarray:
    """The largest magnitude in each row of the window."""
    return np.maximum(abs(window).max(1, keepdims=True), 1e-9)


def log_gain(g: Int16Builder, gains: Gains, power: int, top: float) -> Tensor:
    """`ln((gain / LEAST_GAIN) ** power)`. For a silent frame it is `top`, which takes the frame to the floor."""
    step = top / g.full
    cuts, boosts = (np.rint(power * np.log(each / each[0]) / step) for each in (_CUTS, _BOOSTS))
    rises = np.concatenate([np.diff(cuts), np.diff(boosts), [g.full - 1]])
    return _chosen(g, g.concat([gains.cuts, gains.boosts]), np.append(0, np.cumsum(rises)) * step, step)


def inverse_gain(g: Int16Builder, gains: Gains) -> tuple[Tensor, Tensor]:
    """`1 / gain` spans more than one integer holds, so it comes as a factor near 1 and a power of two."""
    boosts = np.append(_BOOSTS, _BOOSTS[-1])
    twos, step = 2 ** -np.floor(np.log2(boosts)), 2.0**-14
    of_cut = _chosen(g, gains.cuts, 1 / _CUTS, step / _CUTS[0])
    rest = g.mul(of_cut, _chosen(g, gains.boosts, 1 / boosts / twos, step), 1.001 / _CUTS[0])
    return rest, _chosen(g, gains.boosts, twos, twos[-1])


def _is_at_most(g: Int16Builder, x: Tensor, codes: np.ndarray, limits: np.ndarray) -> Tensor:
    """Full scale where x's integers times a column of codes are at most its limit, and zero elsewhere."""
    # The margin is a whole number, so one that is above zero saturates. At this slope, none overflows 32 bits.
    margins = g.dense(x, -codes * 8, x.top, step=8, bias=(np.floor(limits) + 1) * 8 * x.scale, relu=True)
    return g.mul(margins, g.constant(8192 / x.top), 1.0)


def _chosen(g: Int16Builder, flags: Tensor, values: np.ndarray, step: float) -> Tensor:
    """[rows, 1]: the first value if no flag is set, the second if the first flag is, and so on. It is a whole step."""
    codes = np.rint(values / step)
    # A flag is one step under 1, and the constant's scale makes up for that.
    scale = step * g.full / (g.full - 1)
    rises = g.mul(flags, g.constant(np.diff(codes) * scale, scale), step * g.full)
    return g.dense(rises, np.ones((len(codes) - 1, 1)), rises.top, step=1, bias=[codes[0] * step])
