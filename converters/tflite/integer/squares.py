"""Sums of squares, as in a frame's energy and a clip's variance.

A square spans twice the bits of its root, so each row is first brought to full scale, and its sum is kept as a log.
"""

import math
from dataclasses import dataclass

import numpy as np

from tflite_mel.ir import ops

from ..builder import Tensor
from . import int16_bands
from .emphasis import prepare, row_peak
from .flags import chosen, is_at_most
from .int16_builder import Int16Builder
from .values import Energy, Logs

_BOOSTS = np.array([1, *(n << k for k in range(12) for n in (2, 3)), 8192])
#: From the range of the squares to that of the small ones.
_FINER = 64
#: A longer row is first summed in groups, which keeps the weights few.
_LONGEST_SUM = 1024
#: A sum is exact down to this share of the largest square.
_LEAST_SUM = 2.0**-10


@dataclass(frozen=True)
class Boosted:
    """Rows that are each near full scale."""

    #: [rows, length], with a full scale of 1.
    x: Tensor
    #: [rows, 1]: the logarithm of each row's gain.
    log_gain: Tensor


def boosted_rows(g: Int16Builder, x: Tensor, peak: Tensor, correction: Tensor | None = None) -> Boosted:
    """Multiplies each row by the largest whole number that fits. A correction is under one step."""
    flags = is_at_most(g, peak, np.ones((1, len(_BOOSTS) - 1)), g.full / _BOOSTS[1:] - 1)
    boost = chosen(g, flags, _BOOSTS, 1.0)
    x = g.add(g.mul(x, boost), g.mul(correction, boost, x.top)) if correction else g.mul(x, boost)
    return Boosted(g.relabelled(x, 1 / g.full), chosen(g, flags, np.log(_BOOSTS), 10 / g.full))


def log_of_sum(g: Int16Builder, x: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the logarithm of each boosted row's sum of squares, and a flag for the rows whose sum is zero."""
    rows, length = x.shape
    group, ratio = -(-length // _LONGEST_SUM), int16_bands.SLICE_RATIOS[2]
    x = g.pad_time(x, 0, -length % group)
    small = g.relabelled(g.mul(x, x, 1 / _FINER), 1 / g.full)
    parts = [g.add(g.mul(x, x, 1.0), g.constant(-1 / _FINER), 1.0, relu=True), small]
    if group > 1:
        parts = [g.dense(part.reshape(rows, -1, group), np.ones((group, 1)), group, step=1) for part in parts]
    terms = g.concat([part.reshape(rows, -1) for part in parts])
    weights = np.repeat([1, 1 / _FINER], terms.shape[1] // 2)[:, None]
    tops = length / float(ratio) ** np.arange(math.ceil(math.log(max(length / 4, 2), ratio)) + 1)
    sums = [g.relabelled(g.dense(terms, weights, top, step=1 / _FINER), 1 / g.full) for top in tops]
    # Each slice holds what the finer one after it has no room for.
    slices = [*(g.add(each, g.constant(-1 / ratio), 1.0, relu=True) for each in sums[:-1]), sums[-1]]
    sliced = g.concat(slices).reshape(rows, -1, 1, 1)
    logs = int16_bands.logarithm(g, sliced, ratio, math.log(length / _LEAST_SUM), is_finer=True)
    return g.add_constant(logs, math.log(length), logs.top), is_at_most(g, sums[-1], np.ones((1, 1)), np.zeros(1))


def log_of_energy(g: Int16Builder, op: ops.Log, energy: Energy) -> Logs | None:
    """Returns the logarithm of each frame's sum of squares, as one band."""
    if op.offset or not op.floor or not energy.weight:
        return None
    frames, (window, gain) = energy.frames, energy.frames.unit_window
    prepared = prepare(g, frames)
    boosted = boosted_rows(g, prepared.main, prepared.peak, prepared.correction)
    log_gain = boosted.log_gain
    if np.any(window != 1):
        windowed = g.mul(boosted.x, g.constant(window))
        boosted = boosted_rows(g, windowed, row_peak(g, windowed))
        log_gain = g.add(log_gain, boosted.log_gain, 2 * log_gain.top)
    logs, is_silent = log_of_sum(g, boosted.x)
    # The result counts from the floor.
    rise = math.log(energy.weight * (gain * prepared.unit * prepared.main.top) ** 2 / op.floor)
    top = max(rise + math.log(len(window)) + 1, 2 * log_gain.top)
    x = g.add(g.add_constant(logs, rise, top), g.scaled(log_gain, -2), top, relu=True)
    x = g.add(x, g.scaled(is_silent, -top), top, relu=True)
    return Logs(x.reshape(frames.batch, -1, 1), math.log(op.floor), spread=1)
