"""Dividing by a clip's own deviation or range. The values that share a divisor are one row, with a gain of its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.node import Node

from ..builder import Tensor
from . import linear
from .emphasis import row_peak
from .flags import gated, is_at_most
from .functions import exp, piecewise
from .int16_builder import Int16Builder
from .squares import boosted_rows, log_of_sum
from .values import Logs, OfVariance

#: In nats. Bands are followed this far under a logarithm's offset.
FAINTEST = 18.0
#: In nats. A row whose bands are never this far over the offset is faint.
_FAINT_UNDER = 2.0
MEANS = (ops.Reduce("mean"), ops.Reduce("mean", over_bands=True))


def summed_up(node: Node) -> Node:
    """Returns the signal whose first value or mean this is, or else the node itself."""
    while node.op in (ops.PadOrTrim(1), ops.Bands(0, 1), *MEANS):
        node = node.inputs[0]
    return node


def uncentred(node: Node, *, over_bands: bool) -> Node | None:
    """Returns the signal that gives this one when its mean is subtracted, if there is one."""
    found = None
    while node.op == ops.Combine("subtract") and summed_up(node.inputs[1]) is node.inputs[0]:
        taken = node.inputs[1]
        if not (taken.op == MEANS[over_bands] or (found and (not over_bands or taken.shape == (1,)))):
            return None
        node = found = node.inputs[0]
    return found


@dataclass(frozen=True)
class Share:
    """The quotient `(x - lowest) / (highest - lowest + epsilon)`, with the clip's own extremes."""

    x: Node
    over_bands: bool
    epsilon: float

    @classmethod
    def found_at(cls, node: Node) -> "Share | None":
        """Returns the share that the node is, if it is one. Any other quotient has no known bound."""
        above, spread = node.inputs
        if node.op == ops.Combine("multiply") and spread.op == ops.Apply("reciprocal_or_one"):
            spread = spread.inputs[0]
        elif node.op != ops.Combine("divide"):
            return None
        epsilon = 0.0
        if isinstance(op := spread.op, ops.Affine) and np.all(op.factor == 1) and not np.ndim(op.shift):
            epsilon, spread = float(op.shift), spread.inputs[0]
        if not above.op == spread.op == ops.Combine("subtract") or epsilon < 0:
            return None
        (x, lowest), (highest, also_lowest) = above.inputs, spread.inputs
        if not isinstance(op := highest.op, ops.Reduce) or op.function != "max" or highest.inputs[0] is not x:
            return None
        negated = _negation_of(lowest)
        is_lowest = negated and negated.op == ops.Reduce("max", op.over_bands, is_negated=True)
        is_share = negated and is_lowest and _negation_of(negated.inputs[0]) is x and lowest is also_lowest
        return cls(x, op.over_bands, epsilon) if is_share else None


def _negation_of(node: Node) -> Node | None:
    return node.inputs[0] if np.all(node.op.constant_factor == -1) else None


def by_variance(g: Int16Builder, logs: Logs, divisor: OfVariance, faint: Tensor | None) -> Logs | None:
    """Returns values over a function of their own mean square.

    If they are `ln(bands + offset)` less its mean, `faint` is `ln(bands / offset) + FAINTEST`.
    """
    if logs is not divisor.of:
        return None
    logs = linear.counted_from(g, linear.plain(g, logs) if divisor.over_bands else linear.settled(g, logs), 0.0)
    rows, gain = _rows(g, logs.x, divisor.over_bands), None
    if faint:
        rows, gain = _with_faint_rows(g, rows, _rows(g, faint, divisor.over_bands), _centred)
    return _divided(g, logs, rows, gain, divisor.function, is_of_peak=False)


def by_range(g: Int16Builder, logs: Logs, share: Share, faint: Tensor | None) -> Logs | None:
    """Returns the share of the values' range. `faint` is as in `by_variance`."""
    logs = linear.settled(g, logs)
    logs = linear.plain(g, logs) if share.over_bands or np.any(np.less_equal(logs.factor, 0)) else logs
    rows, gain = _over_lowest(g, _rows(g, logs.x, share.over_bands), logs.spread), None
    if faint:
        rows, gain = _with_faint_rows(g, rows, _rows(g, faint, share.over_bands), _over_lowest)
    return _divided(g, logs, rows, gain, lambda square: np.sqrt(square) + share.epsilon, is_of_peak=True)


def _rows(g: Int16Builder, x: Tensor, over_bands: bool) -> Tensor:
    return x.reshape(x.shape[0], -1) if over_bands else g.transpose(x, 0, 2, 1).reshape(-1, x.shape[1])


def _centred(g: Int16Builder, rows: Tensor) -> Tensor:
    return g.sub(rows, g.row_mean(rows))


def _over_lowest(g: Int16Builder, rows: Tensor, spread: float = 1) -> Tensor:
    return g.add(rows, g.row_max(g.scaled(rows, -1)), spread * rows.top)


def _with_faint_rows(
    g: Int16Builder, rows: Tensor, faint: Tensor, moved: Callable[[Int16Builder, Tensor], Tensor]
) -> tuple[Tensor, Tensor]:
    """Returns the rows with the faint ones made anew, and the logarithm of the gain that those then have.

    Far under the offset, `ln(1 + bands / offset)` is less than a step, but dividing brings it up to full size.
    """
    peak, limit = g.row_max(faint), FAINTEST + _FAINT_UNDER
    is_faint = is_at_most(g, peak, np.ones((1, 1)), np.array([limit / peak.scale]))
    is_strong = g.affine(is_faint, -2, 1.5, 1.0, relu=True)
    over_offset = g.add_constant(faint, -FAINTEST, faint.top)
    bend = piecewise(g, over_offset, lambda t: np.logaddexp(0, t) / np.exp(t), -7, _FAINT_UNDER, 0.0005)
    shares = moved(g, g.mul(exp(g, g.sub(faint, peak), 0.0, 1.01), bend, 1.01))
    gain = g.affine(peak, -1, FAINTEST + math.log(rows.scale / shares.scale), 2 * FAINTEST)
    rows = g.add(gated(g, rows, is_strong), gated(g, g.relabelled(shares, rows.scale), is_faint))
    return rows, gated(g, gain, is_faint)


def _divided(
    g: Int16Builder,
    like: Logs,
    rows: Tensor,
    log_gain: Tensor | None,
    divisor: Callable[[np.ndarray], np.ndarray],
    *,
    is_of_peak: bool,
) -> Logs | None:
    """Divides each row by a function of its mean square, or of its peak's square."""
    batch, steps, bands = like.x.shape
    boosted, length = boosted_rows(g, rows, row_peak(g, rows)), 1 if is_of_peak else rows.shape[1]
    sums, _ = log_of_sum(g, g.row_max(boosted.x) if is_of_peak else boosted.x)

    # A row is divided by the square's root. What the divisor has beyond that is a gentle curve.
    def rest(log_of_square: np.ndarray) -> np.ndarray:
        return np.exp(log_of_square / 2) / divisor(np.exp(log_of_square))

    levels = np.log(np.maximum(np.abs(like.factor) * rows.top, 1e-30) ** 2 / length)
    depth = 2 * (math.log(g.full) + (log_gain.top if log_gain else 0)) + math.log(length) + 1
    middle, reach = float(levels.min() - depth + levels.max()) / 2, float(np.ptp(levels) + depth) / 2
    reach += math.log(length) + 1
    curve = rest(middle + np.linspace(-reach, reach, 200))
    if not np.all(np.isfinite(curve)) or not 0 < abs(curve).max() <= 2:
        return None
    gain = g.add(boosted.log_gain, log_gain, depth / 2) if log_gain else boosted.log_gain
    # A boosted row peaks at a quarter of full scale or more.
    factor = exp(g, g.scaled(sums, -0.5), math.log(length) / 2, 4.1 * math.sqrt(length))
    if np.ptp(curve) > 1e-4:
        square = g.add(sums, g.scaled(gain, -2), depth).reshape(batch, -1)
        square = g.add_constant(square, levels - middle, reach).reshape(-1, 1)
        share = piecewise(g, square, lambda x: rest(x + middle), -reach, reach, 0.0005 * float(abs(curve).max()))
        factor = g.mul(factor, share, factor.top * share.top)
    else:
        factor = g.scaled(factor, float(curve[-1]))
    x = g.mul(boosted.x, factor, 1.02 * math.sqrt(length) * float(abs(curve).max()))
    x = x.reshape(batch, steps, bands) if x.shape[0] == batch else _from_rows(g, x, batch)
    signs = np.sign(like.factor)
    return Logs(x, 0.0, 1.0 if np.all(signs > 0) else signs)


def _from_rows(g: Int16Builder, rows: Tensor, batch: int) -> Tensor:
    return g.transpose(rows.reshape(batch, -1, rows.shape[1]), 0, 2, 1)
