"""KISS FFT in int16. Every product is rounded on its own, so only the additions can be matrices.

Complex numbers lie along the last axis as pairs of parts, in rows of up to 16. A tensor whose name ends in `_units`
counts in units of 65536, in which wrapping to int16 is dropping the whole part.
"""

import math

import numpy as np

from tflite_mel.filters import microfrontend as tables
from tflite_mel.lowering.array_ops import Tensor

from .exact import Exact

#: The complex numbers in a row. Two stages fit in it, so the data is transposed only after every second one.
ROW = 16
#: XNNPACK is fastest with a matrix for so many of them.
_RUN = 8
_UNIT = 2.0**-16


def real_fft(exact: Exact, frames_units: Tensor) -> tuple[Tensor, np.ndarray]:
    """Maps [frames, n_fft] to [frames, rows, parts], and returns each number's bin too. Bin 0 stands for none."""
    xp, points = exact.xp, frames_units.shape[1] // 2
    z_units, bins = _complex_fft(exact, frames_units)
    z = xp.reshape(_divided(exact, z_units, 2), -1, points, 2)
    k, row = np.arange(1, points // 2 + 1), min(ROW, points // 2)
    own, mirrored = (
        xp.reshape(xp.take(z, np.argsort(bins)[each], 1), -1, len(k) // row, 2 * row) for each in (k, points - k)
    )
    conjugate = np.tile([1.0, -1.0], row)
    mirrored = mirrored * conjugate
    even = (own + mirrored) * 0.5
    odd = exact.wrapped(_rotated(exact, own - mirrored, (k.reshape(-1, row) / points + 0.5) / 2) * _UNIT) * 32768.0
    # The middle bin is in both halves, and the library keeps the second.
    return exact.floor(xp.concat([even + odd, (even - odd) * conjugate], 1)), np.concatenate([k[:-1], [0], points - k])


def _complex_fft(exact: Exact, x_units: Tensor) -> tuple[Tensor, np.ndarray]:
    """Each stage turns the highest digit that is left of the sample's number into the next of the bin's."""
    xp, points = exact.xp, x_units.shape[1] // 2
    radices = tables.radices(points)
    # For each place, the part of its bin that is known so far, and the number of bins that this tells apart.
    bins, size = np.zeros(points, int), 1
    for start in range(0, len(radices), 2):
        group = radices[start : start + 2]
        leading, row = math.prod(group), min(ROW, points)
        x_units = xp.transpose(xp.reshape(x_units, -1, leading, points // leading, 2), 0, 2, 1, 3)
        x_units, bins = xp.reshape(x_units, -1, points // row, 2 * row), bins.reshape(leading, -1).T.reshape(-1, row)
        for index, radix in enumerate(group):
            stride = math.prod(group[index + 1 :])
            digits, x = np.arange(row) // stride % radix, _divided(exact, x_units, radix)
            butterflies = _butterflies(radix, stride) * _UNIT
            if size == 1:
                # The first stage's twiddles change nothing, and its sums cannot overflow. The idle limit keeps
                # TFLiteConverter from folding the next division into this matrix, where it would round wrongly.
                x_units = exact.maximum(exact.times(x, butterflies), -0.5)
            else:
                x_units = exact.wrapped(exact.times(_rotated(exact, x, digits * bins / (size * radix)), butterflies))
            bins, size = bins + digits * size, size * radix
    return x_units, bins.ravel()


def _butterflies(radix: int, stride: int) -> np.ndarray:
    """Returns the DFTs of numbers that lie `stride` apart."""
    dft = np.round(np.exp(-2j * np.pi * np.outer(range(radix), range(radix)) / radix))
    return _on_parts(np.kron(np.kron(np.eye(max(1, _RUN // (radix * stride))), dft), np.eye(stride)))


def _on_parts(matrix: np.ndarray) -> np.ndarray:
    """Returns a complex matrix as a real one."""
    return np.kron(matrix.real, np.eye(2)) + np.kron(matrix.imag, [[0, 1], [-1, 0]])


def _divided(exact: Exact, x_units: Tensor, radix: int) -> Tensor:
    """Returns `(x * (32767 // radix) + 16384) >> 15`.

    The product is too wide, but its rounding can be put to use. An offset takes it to between 2 ** 16 and 2 ** 17,
    where rounding it to a float adds 128 and drops bits that the shift drops too. The offset adds the rest of 16384.
    """
    factor, least = tables.INT16_MAX // radix, 3 * 2**15 * radix - 2**14
    offset = least + ((2**14 - 128) * pow(factor, -1, 2**15) - least) % 2**15
    return exact.floor((x_units + offset * _UNIT) * (2.0 * factor)) - float(offset * factor >> 15)


def _rotated(exact: Exact, x: Tensor, turns: np.ndarray) -> Tensor:
    """Times the twiddles, [rows, row], and rounded. Their upper nine bits times any int16 pair stay under 2 ** 24."""
    upper, lower = np.divmod(tables.twiddles(turns), 128)
    factors = [parts @ np.array([1, 1j]) for parts in (upper, lower / 128)]
    turned = exact.times(x, _on_parts(1j * np.eye(min(_RUN, turns.shape[1]))))
    whole, rest = (x * factor.real.repeat(2, 1) + turned * factor.imag.repeat(2, 1) for factor in factors)
    return exact.shifted_sum(whole, rest, 8, rounds=True)
