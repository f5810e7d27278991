"""TensorFlow's Mfcc op as builtin ops, for a model whose caller gives the sample rate in each call."""

from typing import Any

import numpy as np

from tflite_mel.filters.dct import dct_matrix, dct_scaling

from ..foreign.custom_ops import mfcc_settings
from ..tflite.assembly import Assembly
from ..tflite.builder import Tensor

_KNEE_HZ, _FLOOR = 700.0, 1e-12


def mfcc(xp: Assembly, spectrogram: Tensor, rate: Tensor, options: Any) -> Tensor:
    """Returns the coefficients of a [channels, frames, bins] spectrogram. `rate` is an int32 tensor of one value."""
    highest, lowest, bands, coefficients = mfcc_settings(options)
    bins, rate = spectrogram.sizes[-1], xp.cast(rate).reshape(1, 1)
    bank = _mel_bank(xp, rate, bins, bands, lowest, highest)
    levels = xp.unary("log", xp.binary("maximum", xp.weighted(xp.unary("sqrt", spectrogram), bank), _FLOOR))
    # The op gives zeros if the highest frequency lies past the last bin.
    levels = levels * _is_over(xp, rate, np.floor(highest * 2 * (bins - 1) / bins))
    return xp.matmul(levels, (dct_matrix(bands, bands) * dct_scaling(bands, bands, "htk"))[:, :coefficients])


def _mel_bank(xp: Assembly, rate: Tensor, bins: int, bands: int, lowest: float, highest: float) -> Tensor:
    """Returns [bands, bins] triangles, which are evenly spaced on HTK's mel scale."""
    n_fft, index = 2 * (bins - 1), np.arange(bins)[None]
    low, high = np.log1p(np.array([lowest, highest]) / _KNEE_HZ)
    mels = xp.unary("log", rate * (index / n_fft / _KNEE_HZ) + 1.0)
    # Band b has its peak at place b + 1, and is zero at its neighbours' peaks.
    places = (mels - low) * ((bands + 1) / (high - low))
    triangles = xp.binary("maximum", 1.0 - xp.unary("abs", places - np.arange(1.0, bands + 1)[:, None]), 0.0)
    # The op leaves out each bin that starts at or under the lowest frequency.
    unused_up_to = np.where(index > 0, np.floor(lowest * n_fft / (index - 0.5)), np.finfo(np.float32).max)
    return triangles * _is_over(xp, rate, unused_up_to)


def _is_over(xp: Assembly, rate: Tensor, limits: np.ndarray) -> Tensor:
    """Returns 1 where the rate is over a limit, and 0 elsewhere. Both are whole numbers, so this is exact."""
    return xp.binary("minimum", xp.binary("maximum", rate - limits, 0.0), 1.0)
