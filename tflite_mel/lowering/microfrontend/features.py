"""From the bands and their noise to the features: noise reduction, PCAN and the logarithm."""

import numpy as np

from tflite_mel.filters import microfrontend as tables
from tflite_mel.ir.micro_ops import MicroFeatures
from tflite_mel.lowering.array_ops import FloatOps, Tensor

from .exact import Exact, shifted, total
from .noise import halves

#: A part of a wide number: `x * 2 ** exponent`, which is a multiple of `2 ** grain`.
Term = tuple[Tensor, int, int]
#: A band is under 2 ** 20, and a gain under 2 ** 15.
_PRODUCT_BITS = 35


def features(xp: FloatOps, op: MicroFeatures, bands: Tensor, estimate: Tensor) -> Tensor:
    """Returns the features of the bands and their noise estimate, as [batch, frames, bands]."""
    exact, count = Exact(xp), bands.shape[-1]
    signal, (high, low) = xp.reshape(bands, -1, count), halves(exact, estimate, count)
    subtracted = signal - shifted(high, -op.noise_bits) + exact.floor(low * -(2.0**-op.noise_bits))
    least = exact.floor(shifted(exact.product_over_1024(signal, float(op.least_share)), 10 - tables.SHARE_BITS))
    x = exact.maximum(subtracted, least)
    if op.gains is not None:
        x = _pcan(exact, x, _gain(exact, exact.leading_bits(high, low, 8), op.gains), op)
    x = exact.minimum(x, 65535.0) if op.log_shift is None else _logarithm(exact, x, op.correction_bits, op.log_shift)
    return xp.reshape_batched(x * (5 / 128) if op.is_divided else x, bands, count)


def _gain(exact: Exact, noise: Tensor, curve: np.ndarray) -> Tensor:
    """Returns PCAN's gain, before it is cast to int16."""
    # A half is the start of the octave that stands for zero.
    noise = exact.maximum(noise, 0.5)
    octave = exact.leading_one(noise)
    way, row = exact.floor(noise / octave * 1024.0) - 1024.0, exact.exponent(octave) + 1.0
    start, slope, bend = (exact.xp.lookup(column, row) for column in (curve * [1, 32, 1 / 32]).T)
    rise = exact.product_over_1024(exact.floor(bend * way) + slope, way)
    return start + exact.floor(shifted(rise + 16.0, -5))


def _can_wrap(curve: np.ndarray) -> bool:
    """Whether the curve leaves the range from 0 to 32767 anywhere."""
    (start, slope, bend), way = curve.T[:, :, None], np.arange(1024)
    gains = start + (((((bend * way) >> 5) + (slope << 5)) * way + 2**14) >> 15)
    return bool(gains.min() < 0 or gains.max() > tables.INT16_MAX)


def _cut(exact: Exact, terms: list[Term], bit: int) -> tuple[Tensor, list[Term]]:
    """Returns a wide number's bits under this one, as a fraction, and the terms of what is left."""
    parts = [shifted(x, exponent - bit) for x, exponent, grain in terms if grain < bit]
    wholes = [*map(exact.floor, parts)]
    fraction = total(part - whole for part, whole in zip(parts, wholes, strict=True))
    if len(parts) > 1:
        wholes.append(exact.floor(fraction))
        fraction = fraction - wholes[-1]
    return fraction, [(total(wholes), bit, bit), *(term for term in terms if term[2] >= bit)]


def _pcan(exact: Exact, signal: Tensor, gain: Tensor, op: MicroFeatures) -> Tensor:
    assert op.gains is not None
    shift, can_wrap = op.gain_shift, _can_wrap(op.gains)
    terms: list[Term] = []
    if can_wrap:
        # The library reads a negative gain as unsigned, which adds 2 ** 32 to it.
        gain = shifted(exact.wrapped(shifted(gain, -16)), 16)
        terms.append((signal * exact.is_positive(gain * -1.0), 32, 32))
    # Nine bits of the signal at a time fit beside the gain's fifteen.
    for grain in (0, 9):
        above = exact.floor(part := shifted(signal, -9))
        terms.append(((part - above) * gain, grain + 9, grain))
        signal = above
    terms.append((signal * gain, 18, 18))

    # The ratio of signal to noise is the product's 32 bits from `shift` on. Here it is 8192 * (high + low).
    low, terms = _cut(exact, _cut(exact, terms, shift)[1] if shift else terms, shift + 13)
    is_wide = can_wrap or _PRODUCT_BITS - shift > 30
    if is_wide:
        high = shifted(_cut(exact, terms, shift + 32)[0], 19)
    else:
        high = total(shifted(x, exponent - shift - 13) for x, exponent, _ in terms)
    # The parabola's product is rounded, but never up: a square is 0 or 1 more than a multiple of 4.
    weak = exact.minimum(high + low, 1.0)
    parabola = exact.floor(weak * weak * 64.0)
    upper, lower = high * 128.0 - 64.0, exact.floor(low * 128.0)
    return exact.maximum(parabola, exact.leading_bits(upper, lower, 2) if is_wide else upper + lower)


def _logarithm(exact: Exact, x: Tensor, correction_bits: int, shift: int) -> Tensor:
    x = shifted(x, correction_bits)
    x = exact.maximum(exact.floor(x) if correction_bits < 0 else x, 1.0)
    octave, corrections = exact.leading_one(x), tables.log_corrections()
    place = x / octave * 128.0 - 128.0
    segment = exact.floor(place)
    way = exact.floor((place - segment) * 512.0)
    start = exact.xp.lookup(512 * np.arange(128) + corrections[:-1], segment)
    fraction = start + way + exact.floor(exact.xp.lookup(np.diff(corrections) / 65536, segment) * way)
    upper, lower = divmod(tables.LN_2, 256)
    natural = exact.shifted_sum(fraction * float(upper), fraction * (lower / 256), 8, rounds=True)
    return exact.floor(shifted(exact.exponent(octave) * float(tables.LN_2) + natural, shift - 16) + 0.5)
