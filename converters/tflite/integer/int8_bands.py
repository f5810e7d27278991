"""From an int8 spectrum to the logarithm of its mel bands.

A band spans over 100 dB, far more than one integer holds. So each bin is cut into slices by level, each with
a scale of its own. The mel matrix is linear, and takes the slices one by one. The logarithm is a sum of
saturating ramps, each of which needs only the slices near its own level.
"""

import math
from dataclasses import dataclass

import numpy as np

from tflite_mel.lowering.banded import plan_blocks

from ..builder import Tensor
from .builder import IntegerBuilder
from .int8_spectrum import Spectrum

_DIRECTIONS = 8


@dataclass(frozen=True)
class Ladder:
    """Levels, each `ratio` under the one before."""

    ratio: int
    slices: int
    #: The logarithm goes on below the last slice's level, on that slice's low bits.
    extra_levels: int
    ramps_per_level: int

    @property
    def levels(self) -> int:
        return self.slices + self.extra_levels

    @property
    def span(self) -> float:
        """In nats."""
        return self.levels * math.log(self.ratio)


#: By power.
LADDERS = {
    1: Ladder(ratio=4, slices=7, extra_levels=2, ramps_per_level=4),
    2: Ladder(ratio=4, slices=13, extra_levels=2, ramps_per_level=4),
}


def mel_slices(g: IntegerBuilder, spectrum: Spectrum, power: int, matrix: np.ndarray, ladder: Ladder) -> Tensor:
    """[rows, bands, slices, 2], where the second of each pair is at the next level's scale.

    Each column of the matrix must add up to at most 1, so that no slice overflows.
    """
    x = _power(g, spectrum, ladder) if power == 2 else g.concat([_magnitude(g, z) for z in spectrum.ranges])
    groups, rows, zones, _ = spectrum.ranges[0].shape
    # What lies under the next level's top belongs to the next slice.
    floors = np.append(np.full(ladder.slices - 1, 1 / ladder.ratio), 0).reshape(-1, 1, 1, 1)
    x = g.add(x.reshape(ladder.slices, groups, rows, zones), g.constant(-floors, x.scale), relu=True)
    x = g.transpose(x, 0, 2, 3, 1).reshape(ladder.slices * rows, -1)
    pairs = _split_off_small_weights(matrix, ladder.ratio)
    blocks = [(block.rows, pairs[block.rows, block.bands]) for block in plan_blocks(matrix)]
    x = g.concat([g.matmul(x[:, bins], weights.reshape(len(weights), -1), 1.0) for bins, weights in blocks])
    return g.transpose(x.reshape(ladder.slices, -1, 2), 1, 0, 2).reshape(rows, -1, ladder.slices, 2)


def _split_off_small_weights(matrix: np.ndarray, ratio: int) -> np.ndarray:
    """[bins, bands, 2]. A loud tone at a triangle's foot would otherwise come out as a few coarse steps."""
    order = np.argsort(matrix, 0, kind="stable")
    is_small = np.zeros(matrix.shape, bool)
    np.put_along_axis(is_small, order, np.cumsum(np.take_along_axis(matrix, order, 0), 0) <= 1 / ratio, 0)
    return np.stack([matrix * ~is_small, matrix * is_small * ratio], -1)


def _power(g: IntegerBuilder, spectrum: Spectrum, ladder: Ladder) -> Tensor:
    levels = []
    for level in range(ladder.slices):
        source = min(level // 2, len(spectrum.ranges) - 1)
        x, factor = spectrum.ranges[source], math.isqrt(ladder.ratio) ** level // spectrum.ratio**source
        levels.append(g.mul(x, g.constant(factor)) if factor > 1 else x)
    z = g.concat(levels, 0)
    return g.dense(g.mul(z, z), [[1], [1]], 1.0, step=1)


def _magnitude(g: IntegerBuilder, z: Tensor) -> Tensor:
    """There is no integer square root on every runtime, but a vector's length is its longest projection."""
    angles = (np.arange(_DIRECTIONS) + 0.5) * np.pi / 2 / _DIRECTIONS
    directions = np.rint((g.full - 1) * np.stack([np.cos(angles), np.sin(angles)]))
    probes = np.linspace(0, np.pi / 2, 1000)
    step = 1 / (np.stack([np.cos(probes), np.sin(probes)], 1) @ directions).max(1).mean()
    return g.row_max(g.dense(g.abs(z), directions * step, z.top, step=step)).reshape(-1)


def whole_levels(g: IntegerBuilder, slices: Tensor, ladder: Ladder) -> Tensor:
    """[..., slices, parts] to [..., levels]: the sum of them all at each level's scale, where it may saturate."""
    *leading, count, parts = slices.shape
    rungs = np.arange(ladder.levels) - np.add.outer(np.arange(count), np.arange(parts)).reshape(-1, 1)
    slices = slices.reshape(*leading, -1)
    weights = float(ladder.ratio) ** rungs
    # One matrix cannot span both. A slice far above only has to saturate the sum, which a capped weight does too.
    below = g.matmul(slices, np.where(rungs <= 0, weights, 0), 1.0, step=2 / g.full)
    return g.add(below, g.matmul(slices, np.where(rungs > 0, np.minimum(weights, 127), 0), 1.0, step=1))


def logarithm(g: IntegerBuilder, levels: Tensor, ladder: Ladder) -> tuple[Tensor, float]:
    """[..., levels] to [...], and the constant that makes it the natural log of the share of full scale.

    For knots spaced by a ratio r, `ln r * sum(min(x / knot, 1))` is ln x and a constant, joined by straight lines.
    """
    spacing = ladder.ratio ** (1 / ladder.ramps_per_level)
    step = ladder.ratio / spacing / (g.full - 1)
    slopes = np.rint(spacing ** np.arange(ladder.ramps_per_level) / step) * step
    ramps = g.matmul(levels.reshape(-1, 1), slopes[None], 1.0, step=step)

    # The top ramp stands in for all those above full scale, which would never saturate.
    weights = np.ones(ladder.levels * ladder.ramps_per_level)
    weights[0] = spacing / (spacing - 1)
    codes_for_one = 127 // weights[0]
    weights = np.rint(weights * codes_for_one) / codes_for_one * math.log(spacing)

    all_slopes = np.outer(float(ladder.ratio) ** np.arange(ladder.levels), slopes).ravel()
    probes = np.geomspace(4 / all_slopes[-1], 1 / 4, 5000)
    constant = float(np.mean(np.log(probes) - np.minimum(np.outer(probes, all_slopes), 1 - ramps.scale) @ weights))
    centre = ladder.span / 2
    total = g.dense(
        ramps.reshape(-1, len(weights)), weights[:, None], centre + 1, step=weights[1] / codes_for_one, bias=[-centre]
    )
    return total.reshape(*levels.shape[:-1]), constant + centre


def add_in_log(g: IntegerBuilder, x: Tensor, value: float) -> Tensor:
    """`ln(exp(x) + exp(value))`: the larger of the two, plus a bump of up to ln 2 where they are close."""
    # Half-widths of ramps on either side of the bump's tip, as whole divisors of the narrowest's weight.
    narrowest = 0.125
    slopes = np.array([127, 120, 110, 98, 84, 68, 52, 38, 24, 10])
    knots = np.append(0, np.cumsum(2 * narrowest * 127 / slopes))
    bump = np.log1p(np.exp(-knots))
    bump[-1] = 0
    centres, falls = (knots[1:] + knots[:-1]) / 2, np.diff(bump)
    step = 1 / narrowest / 127
    slopes, centres = np.tile(slopes, 2) * step, value + np.concatenate([centres, -centres])
    ramps = g.dense(x.reshape(-1, 1), slopes[None], 1.0, step=step, bias=-centres * slopes)
    extra = g.matmul(ramps, np.concatenate([falls, -falls])[:, None] / 2, 1.0)
    return g.add(g.maximum(x, value), extra.reshape(*x.shape))
