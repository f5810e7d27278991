"""Brings each int16 frame up to full scale before the DFT, which makes the DFT's rounding relative to the frame."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..builder import Tensor
from .difference import Difference
from .emphasis import Prepared
from .flags import chosen, gated, is_at_most
from .int16_builder import Int16Builder
from .offset import Offset

#: The first DFT stage's range is this far under its worst case. The few sounds that need more are turned down.
HEADROOM = 4
#: From 1 up these are whole numbers, and so exact.
_BOOSTS = np.array([1 / 4, 1 / 2, 1, *(n << k for k in range(9) for n in (2, 3)), 1024, 2048, 4096])
_CUTS = np.rint(np.geomspace(0.9 / HEADROOM, 1, 13) * 2**14) / 2**14
LEAST_GAIN = float(_BOOSTS[0] * _CUTS[0])
#: A row's weight is at least its share of the window's steepest slope over this, or its slope would limit the boost.
_SLOPE_ROOM = 1.9


@dataclass(frozen=True)
class Gains:
    """Each frame's gain, as flags for the steps that it took: [rows, steps]. Boosts end with a flag for silence."""

    boosts: Tensor
    cuts: Tensor


@dataclass(frozen=True)
class Amplified:
    """Windowed frames, each at the greatest gain at which nothing overflows."""

    frames: Tensor
    #: [rows, 1]: the part of the window that is left to the first DFT stage's weights, row by row.
    row_weights: np.ndarray
    #: The negated offset after the whole gain, with a full scale of `1 / offset_scale`.
    offset: Tensor | None
    gains: Gains


def amplify(
    g: Int16Builder,
    frames: Prepared | Difference,
    offset: Offset | None,
    offset_scale: float,
    window: np.ndarray,
    column_limit: float,
) -> Amplified:
    """Windows the frames, or forms the difference of the windowed frames, at each frame's own gain.

    `window` is [rows, columns], as the first DFT stage sees it. Only each row's shape is applied here. That stage's
    weights take the rest, which scales this step's rounding noise down as well.
    """
    weights = np.maximum(abs(window).max(1, keepdims=True), 1e-9)
    plain = frames if isinstance(frames, Prepared) else frames.plain
    # Each of these peaks, times its share, takes up some of the room for a boost.
    peaks = [(plain.peak, 1.0), *([(offset.size, offset_scale)] if offset else [])]
    if isinstance(frames, Prepared):
        boosts, boost = _boost(g, plain, g.concat([peak for peak, _ in peaks]), [share for _, share in peaks])
        x = _windowed(g, [(plain, boost)], window / weights)
    else:
        slope = np.diff(window.ravel(), prepend=0).reshape(window.shape)
        weights = np.maximum(weights, abs(slope).max(1, keepdims=True) / abs(slope).max() / _SLOPE_ROOM)
        x, boosts, boost = _differenced(g, frames, peaks, window / weights, slope / weights)
    # No result of the first stage exceeds its column's sum of weighted magnitudes.
    sums = g.column_sums(
        g.abs(x).reshape(-1, *window.shape), np.broadcast_to(weights, window.shape), column_limit / _CUTS[0]
    )
    cuts = is_at_most(g, g.row_max(sums), np.ones((1, len(_CUTS) - 1)), g.full * _CUTS[0] / _CUTS[1:] - 2)
    cut = chosen(g, cuts, _CUTS, 2.0**-14)
    amplified = g.mul(g.mul(offset.negated, boost, 1 / offset_scale), cut) if offset else None
    return Amplified(g.mul(x, cut), weights, amplified, Gains(boosts, cuts))


def _differenced(
    g: Int16Builder, frames: Difference, plain_peaks: list[tuple[Tensor, float]], window: np.ndarray, slope: np.ndarray
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the windowed frames, the flags of their boosts, and the boost of those that are not differenced."""
    # The slope is small, so its frames are scaled down by this share as they are boosted.
    share = float(abs(slope).max())
    is_plain, is_differenced = frames.choice.is_plain, frames.choice.is_differenced
    peaks, shares = zip(*plain_peaks, (frames.steps.peak, 1.0), (frames.earlier.peak, share), strict=True)
    in_use = g.concat([*[is_plain] * len(plain_peaks), is_differenced, is_differenced])
    boosts, boost = _boost(g, frames.plain, gated(g, g.concat(peaks), in_use), shares)
    plain_boost, boost = gated(g, boost, is_plain), gated(g, boost, is_differenced)
    x = _windowed(g, [(frames.plain, plain_boost), (frames.steps, boost)], window)
    return g.add(x, _windowed(g, [(frames.earlier, boost)], slope, share)), boosts, plain_boost


def _boost(g: Int16Builder, frames: Prepared, peaks: Tensor, shares: Sequence[float]) -> tuple[Tensor, Tensor]:
    """Returns the flags and the value of the greatest boost under which `peaks @ shares` stays within full scale."""
    weights, silence = frames.unit * np.array(shares), np.ones(frames.activity.shape[1])
    step = 2.0 ** math.ceil(math.log2(weights.max() / 127))
    # A correction is at most a few steps.
    limits = g.full / _BOOSTS[1:] - 4 * bool(frames.correction) - 0.5
    for_a_boost, for_silence = np.append(np.ceil(weights / step), 0 * silence), np.append(0 * weights, silence)
    codes = np.array([*[for_a_boost] * len(limits), for_silence]).T
    flags = is_at_most(g, g.concat([peaks, frames.activity]), codes, np.append(limits / step, 0))
    return flags, chosen(g, flags, np.append(_BOOSTS, _BOOSTS[-1]), _BOOSTS[0])


def _windowed(
    g: Int16Builder, terms: Sequence[tuple[Prepared, Tensor]], window: np.ndarray, share: float = 1.0
) -> Tensor:
    """Returns the sum of the frames times their boosts, times a window that peaks at `share`."""
    top = 1 / terms[0][0].unit
    parts = [g.mul(x, boost, top / share) for frames, boost in terms for x in (frames.main, frames.correction) if x]
    x = functools.reduce(g.add, parts)
    if padding := window.size - x.shape[1]:
        x = g.pad_time(x, 0, padding)
    return g.mul(x, g.constant(window.ravel()), top)


def log_gain(g: Int16Builder, gains: Gains, power: int, top: float) -> Tensor:
    """Returns `ln((gain / LEAST_GAIN) ** power)`, or for a silent frame `top`, which takes it to the floor."""
    step = top / g.full
    cuts, boosts = (np.rint(power * np.log(each / each[0]) / step) for each in (_CUTS, _BOOSTS))
    rises = np.concatenate([np.diff(cuts), np.diff(boosts), [g.full - 1]])
    return chosen(g, g.concat([gains.cuts, gains.boosts]), np.append(0, np.cumsum(rises)) * step, step)


def inverse_gain(g: Int16Builder, gains: Gains) -> tuple[Tensor, Tensor]:
    """Returns `1 / gain` as a factor near 1 and a power of two, since it spans more than one integer holds."""
    boosts = np.append(_BOOSTS, _BOOSTS[-1])
    twos, step = 2 ** -np.floor(np.log2(boosts)), 2.0**-14
    of_cut = chosen(g, gains.cuts, 1 / _CUTS, step / _CUTS[0])
    rest = g.mul(of_cut, chosen(g, gains.boosts, 1 / boosts / twos, step), 1.001 / _CUTS[0])
    return rest, chosen(g, gains.boosts, twos, twos[-1])
