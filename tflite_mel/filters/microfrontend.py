"""The integer tables of TFLite Micro's microfrontend.

The library works them out in float32, and one entry that rounds the other way changes the features. So each step here
rounds where the library's does.
"""

import functools
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

TablePrecision = Literal["float32", "float64"]
WeightRounding = Literal["rounded", "truncated"]

#: The fraction bits of the window and of the bank's weights.
WEIGHT_BITS = 12
#: The fraction bits of the noise reduction's shares.
SHARE_BITS = 14
#: ln 2, with 16 fraction bits.
LN_2 = 45426
INT16_MAX = 32767

_LOG_SERIES = [0.14798199, 0.15313838, 0.18183573, 0.22222199, 0.2857143, 0.4, 0.6666667, 0]


def _single(x: ArrayLike) -> Any:
    """Rounds to float32."""
    return np.asarray(x, np.float32)[()]


def _whole(x: np.ndarray) -> np.ndarray:
    return np.floor(x).astype(np.int64)


@functools.cache
def window(length: int, precision: TablePrecision) -> np.ndarray:
    """Returns a Hann window that is sampled half a sample late."""
    kind = np.dtype(precision).type
    angles = kind(_single(kind(2 * np.pi) / kind(length))) * (np.arange(length, dtype=kind) + kind(0.5))
    heights = _single(kind(0.5) - kind(0.5) * np.cos(angles, dtype=np.float64).astype(kind))
    return _whole(heights.astype(kind) * kind(2**WEIGHT_BITS) + kind(0.5))


def twiddles(turns: np.ndarray) -> np.ndarray:
    """Returns [..., 2]: the real and imaginary parts of `exp(-2 pi i turns)`, with 15 fraction bits."""
    angles = -2 * np.pi * turns
    return _whole(0.5 + INT16_MAX * np.stack([np.cos(angles), np.sin(angles)], -1))


def radices(points: int) -> list[int]:
    """Returns the radices of KISS FFT at a power of two, in the order in which they run."""
    bits = points.bit_length() - 1
    return [2] * (bits % 2) + [4] * (bits // 2)


def _log1p_in_float32(x: np.ndarray) -> np.ndarray:
    """Follows fdlibm's method, as glibc 2.36 does. Its last bit is not always the nearest, which moves weights."""
    one, two, total = _single(1), _single(2), x + _single(1)
    mantissa, octaves = np.frexp(total)
    octaves -= mantissa < _single(0.707107)
    # What the sum lost to rounding.
    lost = np.where(total >= 2, one - (total - x), x - (total - one)) / total
    is_small = x < _single(0.41422)
    f = np.where(is_small, x, np.ldexp(total, -octaves) - one)
    k, lost = np.where(is_small, 0, octaves).astype(np.float32), np.where(is_small | (octaves == 0), _single(0), lost)
    s, half_square = f / (two + f), f * f / two
    series = np.polyval(_single(_LOG_SERIES), s * s)
    ln_2_high, ln_2_low = _single([0.6931381, 9.058001e-06])
    return k * ln_2_high - ((half_square - (s * (half_square + series) + (k * ln_2_low + lost))) - f)


def _mel(hertz: np.ndarray, precision: TablePrecision) -> np.ndarray:
    if precision == "float32":
        return _single(1127) * _log1p_in_float32(_single(hertz) / _single(700))
    return _single(1127 * np.log1p(_single(hertz).astype(np.float64) / 700))


@functools.cache
def bank(
    sample_rate: int,
    n_fft: int,
    bands: int,
    limits: tuple[float, float],
    precision: TablePrecision,
    rounding: WeightRounding,
) -> np.ndarray:
    """Returns triangles that are straight in mel, as [bins, bands], up to the last bin under the upper limit."""
    width, (low, high) = _single(sample_rate / n_fft), _mel(np.array(limits), precision)
    edges = low + (high - low) / _single(bands + 1) * np.arange(bands + 2, dtype=np.float32)
    mels = _mel(np.arange(n_fft // 2 + 1, dtype=np.float32) * width, precision)
    bins = np.arange(int(1.5 + float(_single(limits[0]) / width)), np.count_nonzero(mels <= edges[-1]))
    # A bin lies between the peaks of two bands. It falls from the lower and rises to the upper.
    above = np.searchsorted(edges[1:], mels[bins]) + 1
    falling = ((edges[above] - mels[bins]) / (edges[above] - edges[above - 1])).astype(precision)
    half = 0.5 if rounding == "rounded" else 0.0
    weights = np.zeros((bins.max(initial=0) + 1, bands + 2), np.int64)
    weights[bins, above - 1] = _whole(falling * 2**WEIGHT_BITS + half)
    weights[bins, above] = _whole((1 - falling) * 2**WEIGHT_BITS + half)
    return weights[:, 1:-1]


def share(fraction: float) -> int:
    """Returns the fraction as a whole number with `SHARE_BITS` fraction bits."""
    return int(_single(fraction) * 2**SHARE_BITS)


@functools.cache
def gain_curve(strength: float, offset: float, gain_bits: int, input_bits: int) -> np.ndarray:
    """Returns PCAN's gain as a parabola for each octave of noise, [33, 3]. Row `n` is for noise of `n` bits.

    The columns are the gain at the octave's start, and the factors of the first and second power of the way through it.
    """
    starts = np.array([0, *2.0 ** np.arange(32)])
    noise = _single(np.outer(starts, [1, 1.5, 2]) / 2**input_bits) + _single(offset)
    with np.errstate(divide="ignore", over="ignore"):
        gains = _single(noise.astype(np.float64) ** -float(_single(strength))) * _single(2**gain_bits)
    start, middle, end = _whole(np.minimum(gains + _single(0.5), INT16_MAX)).T
    slope = 4 * (middle - start) - (end - start)
    return np.stack([start, slope, end - start - slope], 1)


@functools.cache
def log_corrections() -> np.ndarray:
    """Returns how far `log2(1 + x)` lies above `x`, at 129 points from 0 to 1, with 16 fraction bits."""
    x = np.linspace(0, 1, 129)
    return _whole(65536 * (np.log2(1 + x) - x) + 0.5)
