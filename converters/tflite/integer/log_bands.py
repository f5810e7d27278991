"""From frames to the natural logarithm of their bands: the part of an integer graph that is written in one piece."""

import math
from dataclasses import replace

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.lowering.banded import in_order_of
from tflite_mel.lowering.dft_plans import bins_used_by

from ..builder import Tensor
from . import frame_gain, log_mel
from .builder import IntegerBuilder
from .functions import add_logs
from .spectrum import int8_spectrum, int16_spectrum
from .values import LinearBands, Logs, Peak


def log_of_bands(g: IntegerBuilder, bands: LinearBands, log: ops.Log, *, is_finer: bool) -> Logs:
    """[batch, frames, bands]. `is_finer` halves the logarithm's own error, at the cost of more ramps."""
    bank = np.eye(bands.n_fft // 2 + 1) if bands.matrix is None else bands.matrix
    frames, power = bands.frames, bands.power
    window = np.ones(frames.rows.shape[1]) * frames.window
    gain = float(abs(window).max()) or 1.0
    transform = int16_spectrum if g.dtype == "int16" else int8_spectrum
    spectrum = transform(g, frames, window / gain, bands.n_fft, bins_used_by(bank))
    ladder = log_mel.LADDERS[g.dtype, power]
    if is_finer and g.dtype == "int16":
        ladder = replace(ladder, ramps_per_level=ladder.ramps_per_level * 3 // 2)
    matrix = in_order_of(spectrum.bins, bank) * spectrum.bin_scales[:, None] ** power
    areas = matrix.sum(0)
    is_empty = areas == 0
    areas[is_empty] = areas.max() or 1.0
    levels = log_mel.whole_levels(g, log_mel.mel_slices(g, spectrum, power, matrix / areas, ladder), ladder)

    # The logarithm of each band's full scale, and the range that the result must hold.
    least_gain = frame_gain.LEAST_GAIN if spectrum.gain_flags else 1.0
    ceilings = np.log(areas) + power * math.log(spectrum.top * gain / least_gain)
    highest = ceilings.max() + (power * math.log(g.full) if bands.peak else 0)
    lowest = math.log(max(log.floor or 0, log.offset))
    if spectrum.gain_flags:
        # Subtracting `top`, as for a silent frame, takes any value well under the floor.
        top = max(highest - lowest + 8, ladder.span)
        shift = highest
    else:
        lowest = max(lowest - 3 * bool(log.offset), ceilings.min() - ladder.span - 1)
        top = max(highest - lowest, 1.0) / 2
        shift = highest - top

    x, constant = log_mel.logarithm(g, levels, ladder, top if spectrum.gain_flags else ladder.span / 2 + 1)
    peak, peak_constant = _log_of_peak(g, bands.peak, power) if bands.peak else (None, 0.0)
    x = g.add_constant(x, ceilings + constant - shift - peak_constant, top)
    if peak:
        x = g.sub(x.reshape(frames.batch, -1), peak).reshape(-1, len(areas))
    if spectrum.gain_flags:
        x = g.sub(x, frame_gain.log_gain(g, spectrum.gain_flags, power, top))
    if is_empty.any():
        x = g.minimum(x, g.constant(np.where(is_empty, -top, top), x.scale))
    x = x.reshape(frames.batch, -1, len(areas))
    if log.offset:
        x = (add_logs if g.dtype == "int16" else log_mel.add_in_log)(g, x, math.log(log.offset) - shift)
    return Logs(g.maximum(x, math.log(log.floor) - shift) if log.floor else x, float(shift))


def _log_of_peak(g: IntegerBuilder, of: Peak, power: int) -> tuple[Tensor, float]:
    """Dividing the clip by its peak is subtracting this, [batch, 1], and a constant, from the logarithm."""
    signal = of.x
    peak = g.abs(g.row_max(signal)) if of.is_signed else g.row_max(g.abs(signal))
    # A peak of zero divides nothing: it counts as full scale.
    is_zero = g.sub(g.constant(peak.scale, peak.scale), peak, relu=True)
    terms = g.concat([peak, g.mul(is_zero, g.constant(g.full / 2))])
    peak = g.dense(terms, np.array([[1], [2]]) / signal.top, 1.0, step=1 / signal.top)
    ladder = replace(log_mel.LADDERS[g.dtype, 1], slices=1, extra_levels=2 if g.dtype == "int16" else 3)
    levels = log_mel.whole_levels(g, peak.reshape(-1, 1, 1), ladder)
    logs, constant = log_mel.logarithm(g, levels, ladder, ladder.span / 2 + 1)
    return g.mul(logs.reshape(-1, 1), g.constant(power), power * logs.top), power * (constant + math.log(signal.top))
