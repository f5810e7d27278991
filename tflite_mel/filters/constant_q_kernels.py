"""Constant-Q kernels in the time domain, with nnAudio's lengths and low-pass filter."""

import functools

import numpy as np

_LOW_PASS_TAPS = 256
_TRANSITION = 1.001


@functools.cache
def low_pass() -> np.ndarray:
    """Returns the filter before each halving: an ideal half-band response at 257 points, under a Hamming window."""
    grid = np.linspace(0, 1, _LOW_PASS_TAPS + 1)
    response = np.interp(grid, [0.5 / _TRANSITION, 0.5 * _TRANSITION], [1, 0])
    delay = np.exp(-0.5j * np.pi * (_LOW_PASS_TAPS - 1) * grid)
    return np.fft.irfft(response * delay)[:_LOW_PASS_TAPS] * np.hamming(_LOW_PASS_TAPS)


def lengths(frequencies: np.ndarray, bands_per_octave: int) -> np.ndarray:
    """Returns the kernels' lengths in whole samples, for these frequencies in cycles per sample."""
    quality = 1 / (2 ** (1 / bands_per_octave) - 1)
    return np.ceil(quality / frequencies).astype(int)


def kernels(frequencies: np.ndarray, bands_per_octave: int, size: int) -> np.ndarray:
    """Returns complex [size, frequencies]: centred tones under Hann windows that sum to 1."""
    result = np.zeros((size, len(frequencies)), complex)
    for column, frequency, length in zip(result.T, frequencies, lengths(frequencies, bands_per_octave), strict=True):
        window, start = np.hanning(length + 1)[:-1], (size - length) // 2
        column[start : start + length] = np.exp(2j * np.pi * frequency * np.arange(length)) * window / window.sum()
    return result
