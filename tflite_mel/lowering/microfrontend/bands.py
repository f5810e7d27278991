"""From a frame to the root of each band's power."""

import math

import numpy as np

from tflite_mel.filters.microfrontend import WEIGHT_BITS
from tflite_mel.ir.micro_ops import MicroBands
from tflite_mel.lowering.array_ops import FloatOps, Tensor

from .exact import Exact, shifted, total
from .fft import real_fft

#: A part of a sum that is too wide for one float, and the power of two that it is a multiple of.
Term = tuple[Tensor, int]
#: A frame's power is at most 2 ** 29, so its bits from this one up can be weighted and added as one digit.
_TOP_DIGIT = 18


def bands(xp: FloatOps, op: MicroBands, frames: Tensor) -> Tensor:
    """Returns the bands of [batch, frames, length], as [batch, frames, bands]."""
    exact, length = Exact(xp), len(op.window)
    pcm = _to_pcm(exact, xp.reshape(frames, -1, length))
    upper, lower = np.divmod(op.window, 64)
    windowed = exact.shifted_sum(pcm * upper, pcm * (lower / 64), WEIGHT_BITS - 6)
    # Only a tap of exactly 1 lets -32768 through.
    can_overflow = op.window.max() == 2**WEIGHT_BITS
    peak = _restarted_peak(exact, windowed) if can_overflow and op.restarts_peak else _peak(exact, windowed)
    # The gain that brings the peak's leading one to bit 14 is 16384 over this.
    leading = exact.leading_one(exact.maximum(peak, 1.0))
    scaled_units = windowed * (0.25 / leading)
    scaled_units = exact.wrapped(scaled_units) if can_overflow else scaled_units
    spectrum, bins = real_fft(exact, xp.pad_time(scaled_units, 0, op.n_fft - length))
    weights = np.pad(op.bank, [(0, op.n_fft // 2 - len(op.bank)), (0, 0)])[bins]
    root = _root(exact, _weighted_power(exact, spectrum, weights))
    return xp.reshape_batched(exact.floor(root * shifted(leading, -14)), frames, weights.shape[1])


def _to_pcm(exact: Exact, x: Tensor) -> Tensor:
    """Clips the samples, and truncates them towards zero."""
    above, below = (exact.minimum(exact.maximum(x * sign, 0.0), top) for sign, top in ((32768, 32767), (-32768, 32768)))
    return exact.floor(above) - exact.floor(below)


def _peak(exact: Exact, x: Tensor) -> Tensor:
    """Returns the largest magnitude, where 32768 counts as zero."""
    size = exact.xp.unary("abs", x)
    return exact.xp.reduce("max", exact.minimum(size, (32768.0 - size) * 32768.0), [1])


def _restarted_peak(exact: Exact, x: Tensor) -> Tensor:
    """After the last -32768 the running peak is negative, and follows the samples while they rise and stay under zero.

    So the search starts at the first that does not. If it finds nothing, the frame gets no gain.
    """
    xp, places = exact.xp, np.arange(1.0, x.shape[1] + 1)
    last_overflow = xp.reduce("max", exact.maximum(-32767.0 - x, 0.0) * places, [1])
    previous = xp.concat([x[:, :1], x[:, :-1]])
    can_start = exact.is_positive(exact.minimum(exact.maximum(x, previous - x) + 1.0, places - last_overflow))
    searched = xp.reduce("max", can_start * places[::-1], [1])
    peak = xp.reduce("max", xp.unary("abs", x) * exact.is_positive(searched - (places[::-1] - 1)), [1])
    return exact.maximum(peak, (1.0 - peak) * 32767.0)


def _weighted_power(exact: Exact, spectrum: Tensor, weights: np.ndarray) -> list[Term]:
    """Returns each band's sum, from its highest digit down. The digits are so short that no sum of them rounds."""
    bits = min(9, 25 - math.ceil(math.log2(weights.sum(0).max())))
    xp, pairs = exact.xp, np.eye(spectrum.shape[-1] // 2).repeat(2, 0)

    def power(squares: Tensor, unit_bits: int) -> Tensor:
        return xp.reshape(exact.times(squares, pairs * 2.0 ** (16 - unit_bits)), -1, len(weights))

    # x ** 2 is h ** 2 + (x - h) * (x + h), in which h is a multiple of 256.
    x = shifted(spectrum, -8)
    high = exact.nearest(x)
    rest, digits, grains = power((x - high) * (x + high), bits), [], range(0, _TOP_DIGIT + bits, bits)
    for low in grains[:-1]:
        digits.append(rest - (carry := exact.nearest(rest)))
        # With six bits gone, the whole power fits.
        carry = carry + power(high * high, low + bits) if low < 6 <= low + bits else carry
        rest = shifted(carry, -bits)
    bands, units = weights.shape[1], 2.0 ** np.array([*grains[1:], grains[-1]])
    sums = _by_halves(exact, xp.reshape(xp.concat([*digits, carry]), -1, len(weights)), weights)
    sums = xp.reshape(sums, -1, len(grains) * bands) * units.repeat(bands)
    return [(sums[:, index * bands : (index + 1) * bands], grain) for index, grain in enumerate(grains)][::-1]


def _by_halves(exact: Exact, x: Tensor, weights: np.ndarray) -> Tensor:
    """Returns `x @ weights`. Each half of the bins is multiplied only for the bands that it reaches."""
    parts, places, middle = [], [], len(weights) // 2
    for half in (slice(0, middle), slice(middle, None)):
        if (reached := weights[half].any(0)).any():
            parts.append(exact.times(x[:, half], weights[half, reached]))
            places.append(np.eye(weights.shape[1])[reached])
    return exact.times(exact.xp.concat(parts), np.concatenate(places))


def _root(exact: Exact, terms: list[Term]) -> Tensor:
    """Returns the nearest whole root. A float's root is within one of that, and its exact remainder says which way."""
    near = exact.nearest(exact.xp.unary("sqrt", exact.maximum(total(x for x, _ in terms), 1.0)))
    high = shifted(exact.nearest(shifted(near, -9)), 9)
    low = near - high
    # From the coarsest part to the finest, what is left shrinks as fast as its steps do.
    parts = [(x, 1, grain) for x, grain in terms]
    parts += [(high * high, -1, 18), ((high + high) * low, -1, 10), (low * low, -1, 0)]
    (remainder, _, _), *others = sorted(parts, key=lambda part: -part[2])
    for x, sign, _ in others:
        remainder = remainder + x if sign > 0 else remainder - x
    root = near + exact.nearest((remainder - 0.5) / (near + near))
    # The library takes a sum of 32 bits by a shorter way, whose result stops at 65535.
    excess = total([terms[0][0] - 2.0**32, *(x for x, _ in terms[1:])])
    return exact.minimum(root, exact.maximum(excess + 65536.0, 65535.0))
