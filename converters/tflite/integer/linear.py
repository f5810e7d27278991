"""Sums, joins and steps along time on `Logs`. Each band keeps its own factor and shift, and so its own precision."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing
from tflite_mel.lowering import slicing

from ..builder import Tensor
from .int16_builder import Int16Builder
from .values import Logs


def applied(g: Int16Builder, logs: Logs, limits: np.ndarray, top: float) -> Tensor:
    """Returns the values themselves. Those outside the limits may saturate."""
    x, shift = logs.x, np.array(logs.shift)
    if logs.matrix is not None:
        x = g.matmul(x, logs.matrix * logs.factor, float(abs(limits[:, None] - shift).max()))
    elif np.any(logs.factor != 1):
        x = g.mul(x, g.constant(logs.factor), x.top * float(np.abs(logs.factor).max()))
    if logs.steps:
        room = float(abs(limits[:, None] - logs.padding).max())
        x, shift = slicing.fit(g, g.add_constant(x, shift - logs.padding, room), logs.steps), np.array(logs.padding)
    return g.add_constant(x, shift, top)


def settled(g: Int16Builder, logs: Logs) -> Logs:
    """Returns the same values with only a factor and a shift left to apply."""
    if logs.matrix is not None:
        matrix = logs.matrix * logs.factor
        sums = np.maximum(abs(matrix).sum(0), 1e-6 * abs(matrix).max() or 1.0)
        logs = replace(logs, x=g.matmul(logs.x, matrix / sums, logs.x.top), factor=sums, matrix=None)
    if not logs.steps:
        return logs
    if logs.steps <= logs.x.shape[1]:
        return replace(logs, x=logs.x[:, : logs.steps], steps=None)
    moved = counted_from(g, replace(logs, steps=None), logs.padding)
    return replace(moved, x=slicing.fit(g, moved.x, logs.steps))


def counted_from(g: Int16Builder, logs: Logs, shift: np.ndarray | float) -> Logs:
    """Returns settled values with this shift, which is then the value that a zero stands for."""
    if np.all(logs.shift == shift):
        return logs
    if not np.all(logs.factor):
        logs = plain(g, logs)
    moves = (logs.shift - shift) / logs.factor
    return Logs(g.add_constant(logs.x, moves, logs.x.top + float(np.abs(moves).max())), shift, logs.factor)


def plain(g: Int16Builder, logs: Logs) -> Logs:
    """Returns the same values in a form whose integers can be compared."""
    logs = settled(g, logs)
    if logs.is_plain:
        return logs
    if np.ndim(logs.factor) == np.ndim(logs.shift) == 0 and logs.factor:
        return replace(logs, x=g.scaled(logs.x, -1), factor=-logs.factor)
    return Logs(_within(g, logs, logs.bound), 0.0)


def _within(g: Int16Builder, logs: Logs, top: float) -> Tensor:
    return applied(g, logs, np.array([-top, top]), top)


def padded(g: Int16Builder, logs: Logs, framing: Framing) -> Logs:
    """Returns the values with the framing's edges."""
    logs = settled(g, logs) if logs.steps else logs
    if framing.pad_mode == "zeros" and max(framing.before, framing.after) > 0:
        logs = counted_from(g, settled(g, logs), 0.0)
    return replace(logs, x=slicing.pad(g, logs.x, framing))


def filtered(g: Int16Builder, op: ops.Filter, logs: Logs) -> Logs | None:
    """Returns a weighted sum over each window of steps."""
    if op.framing.hop > 1:
        return None
    logs, gain = padded(g, settled(g, logs), op.framing), float(abs(op.taps).sum())
    # A slope does not depend on the level, so only the spread limits it.
    is_slope = abs(op.taps.sum()) < 1e-9 * gain
    x = g.along_time(logs.x, op.taps, logs.x.top * gain * (logs.spread / 2 if is_slope else 1))
    return Logs(x, 0.0 if is_slope else logs.shift * op.taps.sum(), logs.factor)


def bands(g: Int16Builder, op: ops.Bands, logs: Logs) -> Logs:
    """Returns some of the bands."""
    logs, kept = settled(g, logs), slice(op.start, op.stop)
    factor, shift = (np.asarray(each)[kept] if np.size(each) > 1 else each for each in (logs.factor, logs.shift))
    return Logs(logs.x[:, :, kept], shift, factor, spread=logs.spread)


def beside(g: Int16Builder, parts: Sequence[Logs]) -> Logs:
    """Returns the parts side by side. Their integers stay as they are."""
    parts = [settled(g, part) for part in parts]
    scale = parts[0].x.scale
    factor = np.concatenate([np.ones(part.x.shape[2]) * part.factor * part.x.scale / scale for part in parts])
    shift = np.concatenate([np.ones(part.x.shape[2]) * part.shift for part in parts])
    return Logs(g.concat([g.relabelled(part.x, scale) for part in parts]), shift, factor)


def stacked(g: Int16Builder, logs: Logs, framing: Framing) -> Logs:
    """Returns each window's steps side by side."""
    logs = padded(g, settled(g, logs), framing)
    x = slicing.split_steps(g, logs.x, Framing(framing.length, framing.hop))
    factor, shift = (np.tile(each, framing.length) if np.size(each) > 1 else each for each in (logs.factor, logs.shift))
    return Logs(x.reshape(*x.shape[:2], -1), shift, factor, spread=logs.spread)


def reduced(g: Int16Builder, op: ops.Reduce, logs: Logs) -> Logs:
    """Returns the clip's mean or its maximum, as one step."""
    logs = settled(g, logs)
    if op.over_bands or (op.function == "max" and np.any(np.less_equal(logs.factor, 0))):
        logs = plain(g, logs)
    batch, steps, width = logs.x.shape
    if op.over_bands and op.function == "max":
        return replace(logs, x=g.row_max(logs.x.reshape(batch, -1)).reshape(-1, 1, 1))
    x = g.pool(logs.x.reshape(1, batch, steps, width), 1, steps, average=op.function == "mean")
    if op.over_bands:
        x = g.pool(x.reshape(1, batch, width, 1), 1, width, average=True)
    return replace(logs, x=x.reshape(batch, 1, -1))


def combined(g: Int16Builder, operator: str, a: Logs, b: Logs, *, is_among: bool) -> Logs | None:
    """Returns a sum, a difference or an extreme. `is_among` says that b lies between a's own values."""
    a, b = settled(g, a), settled(g, b)
    if operator in ("maximum", "minimum"):
        return _extreme(g, operator, plain(g, a), plain(g, b))
    if operator not in ("add", "subtract"):
        return None
    if np.any(a.factor != b.factor):
        a, b, is_among = plain(g, a), plain(g, b), False
    sign = 1 if operator == "add" else -1
    other, shift = g.scaled(b.x, sign * float(np.ravel(b.factor)[0] / (np.ravel(a.factor)[0] or 1))), sign * b.shift
    factor = a.factor if np.size(a.factor) >= np.size(b.factor) else b.factor
    if is_among and sign < 0 and np.all(a.shift == b.shift):
        return Logs(g.add(a.x, other, a.spread * a.x.top), 0.0, factor, spread=1)
    return Logs(g.add(a.x, other, a.x.top + other.top), a.shift + shift, factor)


def _extreme(g: Int16Builder, operator: str, a: Logs, b: Logs) -> Logs:
    pick = g.maximum if operator == "maximum" else g.minimum
    if a.x.size < b.x.size:
        a, b = b, a
    distance = float((a.shift - b.shift) / a.factor)
    # Where b saturates on the side that loses, it loses still.
    if (a.factor, a.x.scale) == (b.factor, b.x.scale) and (distance >= 0) == (operator == "maximum"):
        return replace(a, x=pick(a.x, g.sub(b.x, g.constant(distance))), spread=max(a.spread, b.spread))
    top = max(a.bound, b.bound)
    return Logs(pick(*(g.relabelled(_within(g, each, top), top / g.full) for each in (a, b))), 0.0)


def clipped(g: Int16Builder, op: ops.Clip, logs: Logs) -> Logs:
    """Returns the values within the op's limits."""
    if not logs.is_plain and op.low is not None and op.high is not None:
        limits = np.array([op.low, op.high])
        logs = Logs(applied(g, logs, limits, 2 * float(abs(limits).max())), 0.0)
    logs = plain(g, logs)
    x = logs.x
    for limit, bound in ((g.maximum, op.low), (g.minimum, op.high)):
        x = x if bound is None else limit(x, float((bound - logs.shift) / logs.factor))
    return replace(logs, x=x)
