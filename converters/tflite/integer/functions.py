"""Functions of each value, built from products and saturating ramps, since few runtimes have them for integers."""

import math
from collections.abc import Callable

import numpy as np

from ..builder import Tensor
from .int16_builder import Int16Builder

Function = Callable[[np.ndarray], np.ndarray]
#: Past this many nats apart, the smaller of two terms adds nothing that matters to their sum.
NEGLIGIBLE = 7.0
_SQUARINGS = 6


def piecewise(g: Int16Builder, x: Tensor, function: Function, low: float, high: float, tolerance: float) -> Tensor:
    """Draws the function in straight lines, constant outside a range. The range holds zero, where it may kink."""
    probes = np.linspace(low, high, 4001)

    def is_straight(start: float, width: float) -> bool:
        points = np.linspace(start, start + width, 17)
        values = function(points)
        # Moving the line to the middle of its error halves that.
        return bool(abs(values - np.linspace(values[0], values[-1], 17)).max() <= 2 * tolerance)

    def knots_to(end: float, narrowest: float) -> list[float]:
        """A ramp's slope is an int8 weight, which leaves 127 widths to choose from."""
        knots, widths = [0.0], math.copysign(127 * narrowest, end) / np.arange(1, 128)
        while abs(knots[-1]) < abs(end):
            useful = widths[max(0, np.count_nonzero(abs(widths) >= abs(end - knots[-1])) - 1) :]
            knots.append(knots[-1] + next((w for w in useful if is_straight(knots[-1], w)), widths[-1]))
        return knots

    narrowest = (high - low) / 2
    starts = np.linspace(low, high, 41)
    while not all(is_straight(a, narrowest) for a in [*starts, -narrowest, 0] if a >= 0 or low <= a <= -narrowest):
        narrowest *= 0.9
    knots = np.unique([*knots_to(low, narrowest), *knots_to(high, narrowest)])
    slopes, centres = 2 / np.diff(knots), (knots[1:] + knots[:-1]) / 2
    ramps = g.dense(x.reshape(-1, 1), slopes[None], 1.0, step=2 / narrowest / 127, bias=-centres * slopes)

    probes = np.union1d(probes, knots)
    hats = np.stack([np.interp(probes, knots, unit) for unit in np.eye(len(knots))], 1)
    heights = np.linalg.lstsq(hats, function(probes), rcond=None)[0]
    # All that lies outside the range gets an end's height, so those are exact.
    heights[[0, -1]] = function(knots[[0, -1]])
    # The heights are rounded, not the rises between them, so that errors do not add up.
    step = float(abs(np.diff(heights)).max()) / 126 or 1.0
    weights = np.diff(np.rint((heights - heights[-1]) / step)) * step / 2
    top = 1.01 * float(abs(heights).max())
    return g.dense(ramps, weights[:, None], top, step=step / 2, bias=[heights[-1] - weights.sum()]).reshape(*x.shape)


def add_logs(g: Int16Builder, a: Tensor, b: Tensor) -> Tensor:
    """Returns `ln(exp(a) + exp(b))`: the larger of the two, plus a bump of up to ln 2 where they are close."""
    end = math.log1p(math.exp(-NEGLIGIBLE))
    distance = g.abs(g.sub(a, b))
    bump = piecewise(g, distance, lambda d: np.maximum(np.log1p(np.exp(-d)) - end, 0), 0, NEGLIGIBLE, 0.0015)
    return g.add(g.maximum(a, b), bump)


def with_offset(g: Int16Builder, x: Tensor, offset: float) -> Tensor:
    """Returns `ln(exp(x) + exp(offset))` within 0.003. A triangle's eighth power is a cheap likeness of the bump."""
    reach, height = 10.55, 0.6955
    rising, falling = (g.affine(x, sign / reach, 1 - sign * offset / reach, 1.0, relu=True) for sign in (1, -1))
    bump = g.mul(rising, falling)
    for _ in range(3):
        bump = g.mul(bump, bump, 1.0)
    return g.add(g.maximum(x, offset), g.scaled(bump, height))


def softplus(g: Int16Builder, x: Tensor) -> Tensor:
    """Returns `ln(1 + exp(x))`, within a step. It costs more than `with_offset`."""
    reach = 9.0
    end = math.log1p(math.exp(-reach))
    bump = piecewise(g, g.abs(x), lambda d: np.maximum(np.log1p(np.exp(-d)) - end, 0), 0, reach, 0.0003)
    return g.add(g.relu(x), bump)


def exp(g: Int16Builder, x: Tensor, shift: float, top: float) -> Tensor:
    """Returns `exp(x + shift)`, within 0.4%. It is rounded to the scale of `top` only once.

    A parabola gives the 64th root, which is then squared six times.
    """
    degree = 2**_SQUARINGS
    # Under these depths the result rounds to zero.
    depths = np.linspace(-11.5, 0, 200)
    a, b, c = np.polyfit(depths, np.exp(depths / degree), 2)
    # As `side ** 2 + rest`, where `side` reaches full scale where the result does.
    vertex = b / (2 * a)
    side = g.affine(x, 1 / vertex, (shift - math.log(top)) / vertex + 1, 1.0, relu=True)
    height = a * vertex**2
    y = g.affine(g.mul(side, side, 1.0), height, c - height, 1.0)
    for _ in range(_SQUARINGS - 1):
        y = g.mul(y, y, 1.0)
    return g.relabelled(g.mul(y, y, 1.0), top / g.full)
