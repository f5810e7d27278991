"""From frames to the natural logarithm of their bands: the part of an integer graph that is written in one piece."""

import math

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.lowering.banded import in_order_of
from tflite_mel.lowering.dft_plans import bins_used_by

from ..builder import Tensor
from . import difference, frame_gain, int16_bands
from .flags import gated
from .functions import NEGLIGIBLE, with_offset
from .int16_builder import Int16Builder
from .int16_spectrum import Spectrum, int16_spectrum
from .squares import boosted_rows
from .values import LinearBands, Logs, Peak


def log_of_bands(g: Int16Builder, bands: LinearBands, log: ops.Log, *, is_finer: bool = False) -> Logs:
    """Returns the bands' logarithm, [batch, frames, bands]. `is_finer` lessens its error, with more ramps."""
    frames, power, bank, (window, gain) = bands.frames, bands.power, bands.filterbank, bands.frames.unit_window
    spectrum = int16_spectrum(g, frames, window, bands.n_fft, bins_used_by(bank), differences=difference.helps(bands))
    ratio = int16_bands.SLICE_RATIOS[power]
    x, divisors = _band_sums(g, spectrum, bands)
    x = int16_bands.logarithm(g, x, ratio, int16_bands.DEPTHS[power], is_finer=is_finer)

    # The logarithm of each band's full scale. The result counts from the floor or the offset, whichever is higher.
    full_scale = spectrum.top * gain / frame_gain.LEAST_GAIN / (int16_bands.MAGNITUDE_SHARE if power == 1 else 1)
    lowest = math.log(max(log.floor or 0, log.offset))
    ceilings = np.log(divisors) + power * math.log(full_scale) - lowest
    # Subtracting `top`, as for a silent frame, takes any value well under the floor.
    top = max(ceilings.max() + (power * math.log(g.full) if bands.peak else 0) + NEGLIGIBLE + 1, x.top)
    if bands.peak:
        peak = _log_of_peak(g, bands.peak, ratio)
        x = g.add(x.reshape(frames.batch, -1), g.scaled(peak, -power), top).reshape(*x.shape)
        ceilings -= power * math.log(bands.peak.of.x.top * bands.peak.of.gain)
    gains, ones = frame_gain.log_gain(g, spectrum.gains, power, top), np.ones((1, bank.shape[1]))
    rises = g.dense(gains, -ones, top, step=1, bias=np.where(bank.any(0), ceilings[0], -top))
    if spectrum.choice:
        rises = g.add(rises, g.mul(spectrum.choice.is_differenced, g.constant(ceilings[1] - ceilings[0]), top))
    x = g.add(rises, x, top, relu=not log.offset).reshape(frames.batch, -1, bank.shape[1])
    if log.offset:
        x = with_offset(g, x, math.log(log.offset) - lowest)
        x = g.relu(x) if (log.floor or 0) > log.offset else x
    return Logs(x, lowest)


def _band_sums(g: Int16Builder, spectrum: Spectrum, bands: LinearBands) -> tuple[Tensor, np.ndarray]:
    """Returns [rows, slices, bands, parts], and each band's divisor for a plain frame and for a differenced one."""
    slices, ratio = int16_bands.slices(g, spectrum.values, bands.power), int16_bands.SLICE_RATIOS[bands.power]
    banks = [bands.filterbank, *([difference.undoing_filterbank(bands)] if spectrum.choice else [])]
    sums, divisors = int16_bands.band_sums(g, slices, [in_order_of(spectrum.bins, bank) for bank in banks], ratio)
    if not spectrum.choice:
        return sums[0], divisors
    flags = spectrum.choice.is_plain, spectrum.choice.is_differenced
    plain, differenced = (gated(g, x.reshape(x.shape[0], -1), flag) for x, flag in zip(sums, flags, strict=True))
    # One of the two is zero and neither is negative, and a maximum costs less than a sum.
    return g.maximum(plain, differenced).reshape(*sums[0].shape), divisors


def _log_of_peak(g: Int16Builder, of: Peak, ratio: int) -> Tensor:
    """Returns the logarithm of each clip's peak as a share of full scale, [batch, 1]."""

    def logarithm(peak: Tensor) -> Tensor:
        return int16_bands.logarithm(g, _or_one(g, peak).reshape(-1, 1, 1, 1), ratio, math.log(g.full))

    samples = of.of if of.is_signed or not of.of.rest else of.of.each(lambda x: g.concat([x, g.scaled(x, -1)]))
    x = samples.x
    if not samples.rest:
        return logarithm(g.abs(g.row_max(x)) if of.is_signed else g.row_max(g.abs(x)))
    # Counted from the largest first word, the samples near the peak fit in the second word's range.
    largest = g.row_max(x)
    above = g.row_max(g.add(g.sub(x, largest), samples.rest, samples.rest.top))
    boosted = boosted_rows(g, largest, g.abs(largest), above)
    logs = logarithm(g.abs(boosted.x))
    return g.add(logs, g.scaled(boosted.log_gain, -1), logs.top + boosted.log_gain.top)


def _or_one(g: Int16Builder, peak: Tensor) -> Tensor:
    """Returns peaks as shares of full scale. A peak of zero counts as 1."""
    is_zero = g.affine(peak, -1, peak.scale, peak.top, relu=True)
    terms = g.concat([peak, g.mul(is_zero, g.constant(g.full / 4))])
    return g.dense(terms, np.array([[1], [4]]) / peak.top, 1.0, step=1 / peak.top)
