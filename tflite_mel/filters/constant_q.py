"""Constant-Q filters, with librosa's lengths, scaling and sparsity.

The top octave's filters serve every octave: halving the sample rate moves the next octave under them.
"""

import math
from dataclasses import dataclass

import numpy as np

from tflite_mel.errors import MelError

_HANN_BANDWIDTH = 1.50018310546875
_MAX_FILTER = 16_384
_DECIMATOR_TAPS = 353


def decimator(*, like_soxr: bool = False) -> np.ndarray:
    """Returns the filter before each halving, which is flat to 0.913 of the new Nyquist frequency.

    With `like_soxr`, it is within 1e-6 of soxr's at high quality, also in the band where it falls.
    """
    if like_soxr:
        offsets = np.arange(-194, 195)
        taps = np.sinc(0.95687182 / 2 * offsets) * np.i0(13.0401 * np.sqrt(1 - (offsets / 194.5) ** 2))
        return taps / taps.sum()
    offsets = np.arange(_DECIMATOR_TAPS) - _DECIMATOR_TAPS // 2
    taps = np.sinc(0.9568 / 2 * offsets) * np.kaiser(_DECIMATOR_TAPS, 12.2)
    return taps / taps.sum()


@dataclass(frozen=True)
class Octave:
    """The bands that are computed at one rate."""

    #: How often the rate is halved before this octave is framed.
    halvings: int
    #: In samples of that rate.
    hop: int
    #: How many of the filters it uses, counted from the top.
    bands: int

    @property
    def gain(self) -> float:
        """A filter's response grows with the root of its length in samples of the full rate."""
        return 2 ** (self.halvings / 2)


@dataclass(frozen=True)
class Layout:
    """A constant-Q spectrum's octaves, and the filters that they share."""

    #: Highest first.
    octaves: tuple[Octave, ...]
    #: Of the top octave's filters, in cycles per sample and in samples.
    frequencies: np.ndarray
    lengths: np.ndarray
    sparsity: float
    #: The samples in a frame.
    size: int

    def spectral_filters(self) -> np.ndarray:
        """Returns complex weights on the bins of an unwindowed FFT, as [size // 2 + 1, filters]."""
        size = self.size
        wavelets = np.zeros((len(self.lengths), size), complex)
        for wavelet, frequency, length in zip(wavelets, self.frequencies, self.lengths, strict=True):
            time = np.arange(-length // 2, length // 2)
            window = np.hanning(len(time) + 1)[:-1]
            start = (size - len(time)) // 2
            wavelet[start : start + len(time)] = np.exp(2j * np.pi * frequency * time) * window / window.sum()
        spectra = np.fft.fft(wavelets * np.sqrt(self.lengths)[:, None] / size)[:, : size // 2 + 1]
        for spectrum in spectra:
            ascending = np.sort(abs(spectrum))
            threshold = ascending[np.argmin(np.cumsum(ascending) < self.sparsity * ascending.sum())]
            spectrum[abs(spectrum) < threshold] = 0
        return spectra.T


def layout(
    sample_rate: int, hop: int, *, bands: int, fmin: float, bands_per_octave: int, filter_scale: float, sparsity: float
) -> Layout:
    """Returns the octaves of a constant-Q spectrum, with librosa's arguments."""
    per_octave, nyquist = min(bands, bands_per_octave), sample_rate / 2
    count = -(-bands // bands_per_octave)
    if hop % 2 ** (count - 1):
        raise MelError(
            f"A constant-Q spectrum of {count} octaves needs a hop that is a multiple of {2 ** (count - 1)}."
        )
    top_octave = fmin * 2 ** (np.arange(bands - per_octave, bands) / bands_per_octave)
    ratio = 2 ** (2 / bands_per_octave)
    quality = filter_scale * (ratio + 1) / (ratio - 1)
    cutoff = top_octave[-1] * (1 + _HANN_BANDWIDTH / 2 / quality)
    if cutoff > nyquist:
        raise MelError(
            f"The top constant-Q band reaches {cutoff:.0f} Hz, above the Nyquist frequency ({nyquist:g} Hz). "
            "Lower its bands or fmin."
        )
    # Where the top octave is far below Nyquist, librosa lowers the rate before it starts.
    spare_halvings = (hop & -hop).bit_length() - count
    early = min(max(0, math.ceil(math.log2(nyquist / cutoff)) - 2), spare_halvings)
    frequencies = top_octave * 2**early / sample_rate
    lengths = quality / frequencies
    if not 2 <= lengths[-1] <= lengths[0] <= _MAX_FILTER:
        raise MelError(
            f"The constant-Q filters would be {lengths[-1]:.0f} to {lengths[0]:.0f} samples long, outside the limits "
            f"of 2 to {_MAX_FILTER}. Change filter_scale, or use a hop with more factors of two."
        )
    size = 2 ** math.ceil(math.log2(lengths[0]))
    octaves = tuple(
        Octave(
            halvings=early + index,
            hop=hop >> (early + index),
            bands=min(per_octave, bands - index * per_octave),
        )
        for index in range(count)
    )
    return Layout(octaves, frequencies, lengths, sparsity, size)
