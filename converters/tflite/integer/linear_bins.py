"""A linear spectrum in int16. Its output has one scale, so it needs neither a fine range nor a logarithm."""

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.lowering.banded import in_order_of

from ..builder import Tensor
from . import frame_gain, int16_bands
from .int16_builder import Int16Builder
from .int16_spectrum import int16_spectrum
from .values import LinearBands


def linear_bins(g: Int16Builder, bins: LinearBands, top: float) -> Tensor:
    """Returns the bins as [batch, frames, bins], rounded to the scale of `top` only once."""
    (window, gain), count = bins.frames.unit_window, bins.n_fft // 2 + 1
    spectrum = int16_spectrum(g, bins.frames, window, bins.n_fft, range(count), ranges=1)
    x = int16_bands.zone_by_zone(g, int16_bands.magnitudes(g, spectrum.values))
    # A matrix of ones and zeros puts the bins in order.
    in_order = in_order_of(spectrum.bins, np.eye(count))
    [x], _ = int16_bands.band_sums(g, x.reshape(-1, 1, x.shape[1]), [in_order], ratio=1)
    x = x.reshape(-1, count)

    rest, twos = frame_gain.inverse_gain(g, spectrum.gains)
    rest = g.scaled(rest, spectrum.top * gain / int16_bands.MAGNITUDE_SHARE)
    x, root = g.mul(x, rest, rest.top), top ** (1 / bins.power)
    if x.top * twos.scale >= root:
        # The kernel would overflow without a word.
        raise MelError("These features are too far from their output scale for integers. Use a larger scale.")
    x = g.mul(x, twos, root)
    return (x if bins.power == 1 else g.mul(x, x, top)).reshape(bins.frames.batch, -1, count)
