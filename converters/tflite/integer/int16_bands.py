"""From an int16 spectrum to its magnitudes, its bands and their logarithm.

A band spans over 100 dB, far more than one integer holds. So each bin is cut into slices by strength, each with
a scale of its own. The mel matrix is linear, and takes the slices one by one. Their sum is then taken at several
scales, and the logarithm starts from the finest of those that has not saturated.
"""

import math

import numpy as np

from tflite_mel.lowering.banded import plan_blocks
from tflite_mel.lowering.cost import CMSIS_INT16

from ..builder import Tensor
from .int16_builder import Int16Builder
from .int16_spectrum import RATIO

_HALVINGS = 3
#: A band is wide if its first part could take weights under this share of their sum. Its second part then takes
#: all those under `_FOOT` of its peak, which are about a 128th of its sum.
_LEAST_SHARE, _FOOT = 1 / 200, 1 / 11
_SURE_GAIN = 8
#: `magnitudes` gives this share of the true one, on average.
MAGNITUDE_SHARE = float(np.sinc(2.0 ** -(_HALVINGS + 2)))
#: By power: from one slice to the next, and how many nats under full scale the logarithm is exact for.
SLICE_RATIOS, DEPTHS = {1: RATIO, 2: 75}, {1: 12.5, 2: 23.0}
#: The ramps' ratio, their number, and the int8 weights of a ramp, its square and its cube: first for the top ramp,
#: which stands in for all those above full scale, and then for each other. These weights add up to the logarithm of
#: the ratio. They were found by a search for the least error, which is 0.004, and 0.0006 for the finer.
_CUBICS = {False: (3, 5, (123, -101, 35), (82, -90, 34)), True: (2, 7, (116, -80, 24), (58, -60, 21))}


def magnitudes(g: Int16Builder, z: Tensor) -> Tensor:
    """Returns the magnitudes of [..., 2, zones], as [..., zones].

    Not every runtime has an integer square root, but a vector's length is its longest projection. It lies between
    the two axes. The projection halfway between two others is their mean, scaled, and it lies between that and the
    larger of the two.
    """
    pair = g.abs(z).reshape(1, -1, 2, z.shape[-1])
    larger, mean = (g.as_rows(g.pool(pair, 1, 2, average=average)) for average in (False, True))
    for halving in range(_HALVINGS):
        pair = g.concat([larger, g.times(mean, 1 / math.cos(math.pi / 4 / 2**halving))], 1)
        larger, mean = (g.pool(pair, 2, 1, average=average) for average in (False, True))
    return larger.reshape(*z.shape[:-2], -1)


def zone_by_zone(g: Int16Builder, x: Tensor) -> Tensor:
    """Rearranges [..., residues, zones] as [rows, bins], in which a band's bins lie together."""
    *_, residues, zones = x.shape
    if 1 in (residues, zones):
        return x.reshape(-1, residues * zones)
    return g.concat(g.split(x.reshape(-1, residues, zones), zones), 1).reshape(-1, residues * zones)


def slices(g: Int16Builder, z: Tensor, power: int) -> Tensor:
    """Cuts a spectrum's values into [rows, slices, bins]."""
    rows, _, residues, _, zones = z.shape
    ratio, count = SLICE_RATIOS[power], 2 * power
    if power == 1:
        x = magnitudes(g, z)
    else:
        coarse, fine = g.split(z.reshape(rows, -1), 2)
        gains = [(coarse, 1), (coarse, ratio), (fine, ratio**2 / RATIO**2), (fine, ratio**3 / RATIO**2)]
        x = g.concat([_power(g, part.reshape(1, -1, 2, zones), gain).reshape(rows, -1) for part, gain in gains])
    x = zone_by_zone(g, x.reshape(-1, residues, zones)).reshape(rows, count, -1)
    # What lies under the next slice's top belongs to that slice.
    upper = g.add(x[:, :-1], g.constant(-1 / ratio), relu=True)
    return g.concat([upper, x[:, -1:]], 1)


def _power(g: Int16Builder, z: Tensor, gain: float) -> Tensor:
    return g.mul(g.pool(g.mul(z, z, 1 / gain), 1, 2, average=True), g.constant(2 * gain), 1.0)


def band_sums(g: Int16Builder, x: Tensor, matrices: list[np.ndarray], ratio: int) -> tuple[list[Tensor], np.ndarray]:
    """Takes [rows, slices, bins] through each matrix to [rows, slices, bands, parts].

    It also returns [matrices, bands]: what each band was divided by, so that none overflows. A second part is at the
    next slice's scale. It takes the weights' low bits, and the small weights: a loud tone at a triangle's foot would
    otherwise come out as a few coarse steps.
    """
    weights = [_in_two_parts(matrix, ratio) for matrix in matrices]
    count = 2 if any(parts[..., 1].max() > 0.5 for parts, _ in weights) else 1
    results = [
        _sums(g, x, matrix, parts[..., :count], peaks) for matrix, (parts, peaks) in zip(matrices, weights, strict=True)
    ]
    return [sums for sums, _ in results], np.array([divisors for _, divisors in results])


def _in_two_parts(matrix: np.ndarray, ratio: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the weights as [bins, bands, 2] codes, and the weight of each band that a code of 127 stands for."""
    peaks = np.where(matrix.any(0), matrix.max(0), matrix.max() or 1.0)
    codes = matrix / peaks * 127
    least = 127 * np.where(codes.sum(0) * _LEAST_SHARE > 127 / ratio, _FOOT, 1 / ratio)
    high = np.where(codes < least, 0, np.floor(codes + 1e-9))
    return np.stack([high, (codes - high) * ratio], -1), peaks


def _sums(
    g: Int16Builder, x: Tensor, matrix: np.ndarray, parts: np.ndarray, peaks: np.ndarray
) -> tuple[Tensor, np.ndarray]:
    rows, sums, divisors = x.reshape(-1, x.shape[2]), [], peaks / 127
    for block in plan_blocks(matrix, CMSIS_INT16):
        bins, weights = rows[:, block.rows], parts[block.rows, block.bands]
        totals = np.maximum(np.rint(weights).sum(0).max(1), 127)
        if weights.max() <= 127.5 and totals.max() < 1.5 * totals.min():
            totals[:] = totals.max()
            sums.append(g.dense(bins, np.rint(weights).reshape(len(weights), -1) / totals[0], 1.0, step=1 / totals[0]))
        else:
            # In a convolution, each output has a step of its own.
            steps = np.maximum(weights.max(0) / 127, 1)
            picture, kernel = (
                bins.reshape(-1, 1, 1, len(weights)),
                np.rint(weights / steps).reshape(1, len(weights), -1),
            )
            own = g.down_columns(picture, kernel, 1.0, step=(steps / totals[:, None]).ravel())
            sums.append(own.reshape(rows.shape[0], -1))
        divisors[block.bands] *= totals
    return g.concat(sums).reshape(*x.shape[:2], -1, parts.shape[2]), divisors


def logarithm(g: Int16Builder, x: Tensor, ratio: int, depth: float, *, is_finer: bool = False) -> Tensor:
    """Sums [rows, slices, bands, parts] to [rows, bands], and returns the natural log of its share of full scale.

    It is exact down to at least `-depth`, and levels off under that. `is_finer` takes more ramps for less error.
    """
    spacing, count, first, others = _CUBICS[is_finer]
    step = math.log(spacing) / sum(others)
    # The levels lie as far apart as an int8 weight can count.
    apart = 127 * step
    levels = math.ceil(depth / apart)
    sums = _at_each_level(g, x, ratio, np.exp(apart * np.arange(levels)))
    # A flag for each level that has not saturated. The first always counts.
    margins = g.add(sums, g.constant(np.append(-1.0, np.full(levels - 1, 1 / g.full - 1)), sums.scale), 2.0**-4)
    flags = g.mul(margins, g.constant(-8192 / margins.top), 1.0)
    mantissa = g.row_max(g.mul(sums, flags)).reshape(-1, 1)

    # Over ramps that are spaced by a ratio, the sum of a cubic in each is the logarithm and a constant.
    slopes = spacing ** np.arange(count)
    ramps = g.dense(mantissa, slopes[None], 1.0, step=1)
    squares = g.mul(ramps, ramps)
    terms = g.concat([ramps, squares, g.mul(squares, ramps), flags.reshape(-1, levels)])
    weights = np.append(np.array([first, *[others] * (count - 1)]).T, np.full(levels, -127)) * step

    probes = np.geomspace(math.exp(-apart), 1, 500)
    powers = [np.minimum(np.outer(probes, slopes), 1) ** exponent for exponent in (1, 2, 3)]
    constant = float(np.mean(np.log(probes) - np.hstack([*powers, np.ones((500, 1))]) @ weights[: 3 * count + 1]))
    return g.dense(terms, weights[:, None], levels * apart + 3, step=step, bias=[constant]).reshape(x.shape[0], -1)


def _at_each_level(g: Int16Builder, x: Tensor, ratio: int, gains: np.ndarray) -> Tensor:
    """Returns [rows, 1, bands, levels]: the sum of all slices and parts times each gain. It may saturate.

    int8 weights span only one step of the ratio, so the slices also come scaled by other powers of it.
    """
    depths = np.add.outer(np.arange(x.shape[1]), np.arange(x.shape[3]))
    # Each level counts from the deepest part that reaches its full scale.
    bases = np.minimum(np.floor(np.log(gains) / math.log(ratio)), depths.max())
    # [slices, parts, levels]: the power of the ratio that each needs.
    needed = bases - depths[..., None]
    same, under = ratio * (needed == 0) + (needed == -1), 1 * (needed == -2)
    # A bin in a slice far above has filled the slice under it. That alone saturates a level whose gain is high enough,
    # so a capped weight does for it.
    is_capped = (needed > 2) | ((needed == 2) & (gains > _SURE_GAIN * float(ratio) ** bases))
    over, far_over = ratio * (needed == 1) + 127 * is_capped, ratio * (needed == 2) * ~is_capped
    copies = [(under, 1 / ratio), (over, ratio), (far_over, ratio**2)]
    words = [(g.times(x, factor), codes) for codes, factor in copies if codes.any()]
    if under.any() and over.any() and not (under.any(2) & over.any(2)).any():
        # No part needs both, so one copy serves.
        factors = np.where(over.any(2), ratio, 1 / ratio)[:, None]
        words[:2] = [(g.mul(x, g.constant(factors, ratio / 2**14)), under + over)]
    tensors, codes = zip((x, same), *words, strict=True)
    steps = gains / float(ratio) ** (bases + 1) / x.top
    return g.down_columns(g.concat(tensors, 1), np.concatenate(codes), 1.0, step=steps)
