"""Whole numbers in a stream, which say where the clip starts and ends, and the padding that follows from them."""

import functools
from dataclasses import replace

import numpy as np

from tflite_mel.ir import ops

from ..builder import Tensor
from . import linear
from .int16_builder import Int16Builder
from .values import Counts, Logs, Samples

#: A matrix product rounds its bias and its multiplier. With a larger factor or shift, that could change a whole number.
_LARGEST_FACTOR, _LARGEST_SHIFT = 64, 4096


def _written(g: Int16Builder, counts: Counts) -> Tensor:
    """Returns the nearest whole numbers, at a scale of 1."""
    if counts.factor == 1:
        return g.add_constant(counts.x, counts.shift, g.full)
    if counts.factor % 1 == 0 and (abs(counts.factor) > _LARGEST_FACTOR or abs(counts.shift) > _LARGEST_SHIFT):
        return g.add_constant(g.times(counts.x, counts.factor), counts.shift, g.full)
    return g.affine(counts.x, counts.factor, counts.shift, g.full)


def positions(g: Int16Builder, batch: int, steps: int) -> Counts:
    """Returns each step's own number."""
    return Counts(g.constant(np.tile(np.arange(steps), (batch, 1)), 1.0))


def affine(g: Int16Builder, op: ops.Affine, counts: Counts) -> Counts:
    """Returns the counts times a factor and plus a shift, which are applied later."""
    return counts.times(float(op.factor), float(op.shift))


def floor(g: Int16Builder, op: ops.Apply, counts: Counts) -> Counts | None:
    """Rounds down. The streaming pass keeps these values clear of whole numbers."""
    return Counts(_written(g, replace(counts, shift=counts.shift - 0.5))) if op.function == "floor" else None


def clipped(g: Int16Builder, op: ops.Clip, counts: Counts) -> Counts:
    """Returns the counts within the op's limits."""
    return Counts(within(g, counts, op.low, op.high))


def within(g: Int16Builder, counts: Counts, low: ops.Constant | None, high: ops.Constant | None) -> Tensor:
    """Returns the counts within those of the limits that are given, at a scale of 1."""
    x = _written(g, counts)
    for limit, bound in ((g.maximum, low), (g.minimum, high)):
        x = x if bound is None else limit(x, float(bound))
    return x


def combined(g: Int16Builder, op: ops.Combine, a: Counts, b: Counts) -> Counts | None:
    """Returns a difference or an extreme."""
    form = {"subtract": g.sub, "maximum": g.maximum, "minimum": g.minimum}.get(op.operator)
    return Counts(form(_written(g, a), _written(g, b))) if form else None


def masked(g: Int16Builder, op: ops.Combine, logs: Logs, mask: Counts) -> Logs | None:
    """Returns the values where the mask is 1, and zero where it is 0."""
    if op.operator != "multiply":
        return None
    logs = linear.counted_from(g, linear.settled(g, logs), 0.0)
    return Logs(g.mul(logs.x, _written(g, mask).reshape(*logs.x.shape[:2], 1)), 0.0, logs.factor)


def masked_samples(g: Int16Builder, samples: Samples, *masks: Counts) -> Samples:
    """Returns the samples where every mask is 1, and zero where any is 0."""
    mask = functools.reduce(g.mul, (_written(g, each) for each in masks))
    return samples.each(lambda x: g.mul(x, mask))


def is_positive(g: Int16Builder, count: Counts, shifts: np.ndarray) -> Counts:
    """Returns a mask for each of `shifts`, which is 1 where the count plus that shift is above zero."""
    return Counts(g.minimum(g.add(_written(g, count), g.constant(shifts, 1.0), relu=True), 1.0))


def is_equal(g: Int16Builder, counts: Counts, number: int) -> Counts:
    """Returns a mask that is 1 where the counts are `number`."""
    distance = g.abs(_written(g, replace(counts, shift=counts.shift - number)))
    return Counts(g.affine(distance, -1, 1, g.full, relu=True))


def with_edges(g: Int16Builder, op: ops.Op, logs: Logs, sources: Counts) -> Logs:
    """Repeats the clip's first and last steps outside it. A mirror's sources need a modulo, which has no form."""
    x, source = logs.x, _written(g, sources)
    batch, steps = source.shape

    def is_above_zero(counts: Tensor) -> Tensor:
        return g.minimum(g.relu(counts), 1.0)

    def is_zero(counts: Tensor) -> Tensor:
        return is_equal(g, Counts(counts), 0).x.reshape(batch, steps, 1)

    def from_own(counts: Tensor) -> Tensor:
        return g.add(counts, g.constant(-np.arange(steps), 1.0))

    moves = from_own(source)
    result = g.mul(x, is_zero(moves))
    for end, side in ((source[:, :1], moves), (source[:, -1:], g.scaled(moves, -1))):
        edge = g.mul(x, is_zero(from_own(end))).reshape(1, batch, steps, -1)
        # All but one step are zero, so the largest and the least add up to it.
        edge = g.sub(*(g.pool(g.scaled(edge, sign), 1, steps, relu=True) for sign in (1, -1))).reshape(batch, 1, -1)
        result = g.add(result, g.mul(edge, is_above_zero(side).reshape(batch, steps, 1)))
    return replace(logs, x=result)
