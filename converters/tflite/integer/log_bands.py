"""From frames to the natural logarithm of their bands: the part of an integer graph that is written in one piece."""

import math
from dataclasses import replace

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.lowering.banded import in_order_of
from tflite_mel.lowering.dft_plans import bins_used_by

from ..builder import Tensor
from . import frame_gain, int8_bands, int16_bands
from .builder import IntegerBuilder
from .functions import NEGLIGIBLE, with_offset
from .int8_spectrum import int8_spectrum
from .int16_builder import Int16Builder
from .int16_spectrum import int16_spectrum
from .values import LinearBands, Logs, Peak


def log_of_bands(g: IntegerBuilder, bands: LinearBands, log: ops.Log, *, is_finer: bool = False) -> Logs:
    """[batch, frames, bands]. `is_finer` lessens the error of int16's logarithm, at the cost of more ramps."""
    return _in_int16(g, bands, log, is_finer) if isinstance(g, Int16Builder) else _in_int8(g, bands, log)


def _in_int16(g: Int16Builder, bands: LinearBands, log: ops.Log, is_finer: bool) -> Logs:
    frames, power, bank, (window, gain) = bands.frames, bands.power, bands.filterbank, bands.frames.unit_window
    spectrum = int16_spectrum(g, frames, window, bands.n_fft, bins_used_by(bank))
    x, ratio = int16_bands.slices(g, spectrum.values, power), int16_bands.SLICE_RATIOS[power]
    x, divisors = int16_bands.band_sums(g, x, in_order_of(spectrum.bins, bank), ratio)
    x = int16_bands.logarithm(g, x, ratio, int16_bands.DEPTHS[power], is_finer=is_finer)

    # The logarithm of each band's full scale. The result counts from the floor or the offset, whichever is higher.
    full_scale = spectrum.top * gain / frame_gain.LEAST_GAIN / (int16_bands.MAGNITUDE_SHARE if power == 1 else 1)
    lowest = math.log(max(log.floor or 0, log.offset))
    ceilings = np.log(divisors) + power * math.log(full_scale) - lowest
    # Subtracting `top`, as for a silent frame, takes any value well under the floor.
    top = max(ceilings.max() + (power * math.log(g.full) if bands.peak else 0) + NEGLIGIBLE + 1, x.top)
    if bands.peak:
        peak = int16_bands.logarithm(g, _peak(g, bands.peak).reshape(-1, 1, 1, 1), ratio, math.log(g.full))
        x = g.add(x.reshape(frames.batch, -1), g.scaled(peak, -power), top).reshape(*x.shape)
        ceilings -= power * math.log(bands.peak.x.top)
    gains = frame_gain.log_gain(g, spectrum.gains, power, top)
    ceilings = g.dense(gains, -np.ones((1, len(ceilings))), top, step=1, bias=np.where(bank.any(0), ceilings, -top))
    x = g.add(ceilings, x, top, relu=not log.offset).reshape(frames.batch, -1, len(divisors))
    if log.offset:
        x = with_offset(g, x, math.log(log.offset) - lowest)
        x = g.relu(x) if (log.floor or 0) > log.offset else x
    return Logs(x, lowest)


def _in_int8(g: IntegerBuilder, bands: LinearBands, log: ops.Log) -> Logs:
    frames, power, bank, (window, gain) = bands.frames, bands.power, bands.filterbank, bands.frames.unit_window
    spectrum, ladder = int8_spectrum(g, frames, window, bands.n_fft, bins_used_by(bank)), int8_bands.LADDERS[power]
    matrix = in_order_of(spectrum.bins, bank) * spectrum.bin_scales[:, None] ** power
    areas = matrix.sum(0)
    is_empty = areas == 0
    areas[is_empty] = areas.max() or 1.0
    levels = int8_bands.whole_levels(g, int8_bands.mel_slices(g, spectrum, power, matrix / areas, ladder), ladder)

    # The logarithm of each band's full scale, and the range that the result must hold.
    ceilings = np.log(areas) + power * math.log(spectrum.top * gain)
    highest = ceilings.max() + (power * math.log(g.full) if bands.peak else 0)
    lowest = max(math.log(max(log.floor or 0, log.offset)) - 3 * bool(log.offset), ceilings.min() - ladder.span - 1)
    top = max(highest - lowest, 1.0) / 2
    shift = highest - top

    x, constant = int8_bands.logarithm(g, levels, ladder)
    peak, peak_constant = _int8_log_of_peak(g, bands.peak, power) if bands.peak else (None, 0.0)
    x = g.add_constant(x, ceilings + constant - shift - peak_constant, top)
    if peak:
        x = g.sub(x.reshape(frames.batch, -1), peak).reshape(-1, len(areas))
    if is_empty.any():
        x = g.minimum(x, g.constant(np.where(is_empty, -top, top), x.scale))
    x = x.reshape(frames.batch, -1, len(areas))
    if log.offset:
        x = int8_bands.add_in_log(g, x, math.log(log.offset) - shift)
    return Logs(g.maximum(x, math.log(log.floor) - shift) if log.floor else x, float(shift))


def _peak(g: IntegerBuilder, of: Peak) -> Tensor:
    """[batch, 1], as a share of the samples' full scale. A peak of zero divides nothing, so it counts as 1."""
    signal = of.x
    peak = g.abs(g.row_max(signal)) if of.is_signed else g.row_max(g.abs(signal))
    is_zero = g.affine(peak, -1, peak.scale, peak.top, relu=True)
    terms = g.concat([peak, g.mul(is_zero, g.constant(g.full / 4))])
    return g.dense(terms, np.array([[1], [4]]) / signal.top, 1.0, step=1 / signal.top)


def _int8_log_of_peak(g: IntegerBuilder, of: Peak, power: int) -> tuple[Tensor, float]:
    """Dividing the clip by its peak is subtracting this, [batch, 1], and a constant, from the logarithm."""
    ladder = replace(int8_bands.LADDERS[1], slices=1, extra_levels=3)
    levels = int8_bands.whole_levels(g, _peak(g, of).reshape(-1, 1, 1), ladder)
    logs, constant = int8_bands.logarithm(g, levels, ladder)
    return g.scaled(logs.reshape(-1, 1), power), power * (constant + math.log(of.x.top))
