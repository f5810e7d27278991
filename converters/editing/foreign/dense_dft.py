"""Recognises a matrix as a window times the cosines or the sines of a DFT."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.ir.framing import enclosing_power_of_two
from tflite_mel.stages.base import MAX_FFT

#: Of the largest weight. Some exporters work out the angles in float32, and int8 weights are further off still.
_ERROR = 0.01
_FEWEST_BINS = 4


@dataclass(frozen=True, eq=False)
class DenseDft:
    """Column `c` is `window * signs[c]` times the real or imaginary part of bin `bins[c]`."""

    n_fft: int
    window: np.ndarray
    bins: np.ndarray
    is_imaginary: np.ndarray
    signs: np.ndarray

    def basis(self, rows: np.ndarray) -> np.ndarray:
        """Those rows of the matrix, without the window."""
        angles = 2 * np.pi * (np.outer(rows, self.bins) % self.n_fft) / self.n_fft
        return np.cos(angles + np.pi / 2 * self.is_imaginary) * self.signs

    def explains(self, weights: np.ndarray, rows: np.ndarray) -> bool:
        """Whether it gives those rows."""
        error = abs(self.window[rows, None] * self.basis(rows) - weights[rows]).max()
        return bool(error <= _ERROR * abs(weights).max())


def dense_dft(weights: np.ndarray, others: Iterable[np.ndarray] = ()) -> DenseDft | None:
    """`weights` is [samples, columns]. Sines alone hide parts of the window, so the cosines are sought in `others`."""
    found = next(_fits(weights), None)
    if not found or not found.is_imaginary.all():
        return found
    for cosines in filter(None, (next(_fits(other), None) for other in others)):
        options = (replace(found, window=cosines.window, signs=sign * found.signs) for sign in (1, -1))
        for option in options if not cosines.is_imaginary.any() else ():
            if option.explains(weights, np.arange(len(weights))):
                return option
    return found


def _fits(weights: np.ndarray) -> Iterator[DenseDft]:
    length, columns = weights.shape
    if not (columns >= _FEWEST_BINS and 2 * _FEWEST_BINS <= length <= MAX_FFT and np.isfinite(weights).all()):
        return
    # A few loud rows rule out nearly every wrong guess.
    loudest, every_row = np.argsort(-abs(weights).sum(1))[: length // 2][:: max(1, length // 16)], np.arange(length)
    for guess in _guesses(length, columns):
        if _with_window(guess, weights, loudest).explains(weights, loudest):
            fit = _with_window(guess, weights, every_row)
            if fit.window.sum() > 0 and fit.explains(weights, every_row):
                yield fit


def _with_window(guess: DenseDft, weights: np.ndarray, rows: np.ndarray) -> DenseDft:
    basis, window = guess.basis(rows), np.zeros(len(weights))
    window[rows] = np.sum(basis * weights[rows], 1) / np.maximum(np.sum(basis**2, 1), 1e-9)
    return replace(guess, window=window)


def _guesses(length: int, columns: int) -> Iterator[DenseDft]:
    half, place = columns // 2, np.arange(columns)
    layouts = [(place, np.full(columns, is_imaginary)) for is_imaginary in (False, True)]
    if columns % 2 == 0:
        layouts += [(place % half, place >= half), (place % half, place < half), (place // 2, place % 2 == 1)]
    for (bins, is_imaginary), first, sign in itertools.product(layouts, (0, 1), (1, -1)):
        top, padded = int(bins.max()) + first, enclosing_power_of_two(length)
        for n_fft in dict.fromkeys((2 * top, length, 2 * top + 1, 2 * top + 2, padded, 2 * padded, 4 * padded)):
            if max(length, 2 * top) <= n_fft <= MAX_FFT and (sign == 1 or is_imaginary.any()):
                yield DenseDft(n_fft, np.empty(0), bins + first, is_imaginary, np.where(is_imaginary, sign, 1))
