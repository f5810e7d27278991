"""PCEN in the log domain, where dividing by the smoothed strength is a subtraction.

The smoother adds terms that may lie 100 dB apart, so it too works on logarithms.
"""

import math
from dataclasses import dataclass

import numpy as np

from tflite_mel.stages.pcen import Pcen

from ..builder import Tensor
from .functions import NEGLIGIBLE, add_logs, exp, piecewise, with_offset
from .int16_builder import Int16Builder
from .values import Exponential, Logs

#: The features are exact down to this share of their unit, which is far under the step of an output.
_SMALLEST = 1e-7


@dataclass(frozen=True)
class Carried:
    """What a stream keeps from call to call. All are zero at its start."""

    #: [batch, 1, bands]: the logarithm of the smoothed strength, and what rounding it lost.
    level: Tensor
    remainder: Tensor
    #: [batch, 1]. It grows with each call, until it saturates.
    calls: Tensor


def floor_for(stage: Pcen) -> float:
    """Returns a strength under which the features are as good as zero."""
    gained = _SMALLEST if stage.bias else max(_SMALLEST ** (0.75 / stage.power), 1e-25)
    return max(min(gained * stage.epsilon**stage.gain, stage.epsilon * math.exp(-NEGLIGIBLE)), 1e-100)


def pcen(
    g: Int16Builder, stage: Pcen, logs: Logs, strongest: float, carried: Carried | None, delay: int
) -> tuple[Exponential, Carried | None]:
    """Writes PCEN from the `logs` of a strength that is at most `strongest`. The first `delay` frames are no audio."""
    highest, least, share = math.log(strongest + stage.epsilon), math.log(stage.epsilon), stage.smoothing
    # Epsilon goes through the smoother with the strength. Zero stands for where the smoother starts.
    start = least - NEGLIGIBLE if stage.initial == "first_frame" else math.log(stage.initial + stage.epsilon)
    top = max(highest - start, start - least + NEGLIGIBLE) - math.log(share) + 1
    if share < 1 and carried:
        # A whole number of fine steps in each coarse one lets the remainder be exact.
        unit = _fine_scale(g, logs.x.shape[1] * math.log1p(-share)) * g.full
        top = math.ceil(top / unit) * unit
    level = g.add_constant(with_offset(g, logs.x, least - float(logs.shift)), logs.shift - start, top)
    if share < 1 and carried:
        level, carried = _smoothed_call(g, stage, level, carried, delay)
    elif share < 1:
        level = _smoothed_clip(g, stage, level)

    # The logarithm of `x / m ** gain`, and the most that it can be, since `m` is at least `share * x`.
    gained = g.add(logs.x, g.scaled(level, -stage.gain), logs.x.top + stage.gain * top) if stage.gain else logs.x
    shift = float(logs.shift) - stage.gain * start
    most = max((1 - stage.gain) * x - stage.gain * math.log(share) for x in (highest, least - math.log(share)))
    bound = (math.exp(most) + stage.bias) ** stage.power - stage.bias**stage.power
    if not stage.bias:
        return Exponential(g.scaled(gained, stage.power), stage.power * shift, bound), carried
    offset = math.log(stage.bias)
    reach = max(most - offset, offset - math.log(_SMALLEST), 2 * NEGLIGIBLE) + 1
    compressed = _log_of_root(g, g.add_constant(gained, shift - offset, reach), stage.power)
    return Exponential(compressed, stage.power * offset, bound), carried


def _log_of_root(g: Int16Builder, x: Tensor, power: float) -> Tensor:
    """Returns `ln((1 + exp(x)) ** power - 1)`, as lines of slope 1 and `power` and a curve that joins them."""

    def curve(v: np.ndarray) -> np.ndarray:
        root = power * np.logaddexp(0, v)
        return root + np.log(-np.expm1(-root)) - np.where(v > 0, power * v, v)

    if power == 1:
        return x
    top = x.top * max(power, 1) + abs(math.log(power))
    lines = g.add(x, g.scaled(g.relu(x), power - 1), top)
    reach = NEGLIGIBLE + math.log(max(power, 1))
    return g.add(lines, piecewise(g, x, curve, -reach, min(reach / min(power, 1), x.top), 0.002))


def _smoothed_clip(g: Int16Builder, stage: Pcen, level: Tensor) -> Tensor:
    drive, decay = g.add_constant(level, math.log(stage.smoothing), level.top), math.log1p(-stage.smoothing)
    if stage.initial != "first_frame":
        return _running_sum(g, g.pad_time(drive, 1, 0), decay)[:, 1:]
    return _running_sum(g, g.concat([level[:, :1], drive[:, 1:]], 1), decay) if level.shape[1] > 1 else level


def _running_sum(g: Int16Builder, x: Tensor, decay: float) -> Tensor:
    """Returns `m[t] = ln(exp(m[t - 1] + decay) + exp(x[t]))`. Summing in pairs keeps errors from piling up."""
    batch, steps, bands = x.shape
    if steps == 1:
        return x

    def step(past: Tensor, now: Tensor) -> Tensor:
        return add_logs(g, now, g.add_constant(past, max(decay, -x.top), x.top))

    # An odd number of steps is filled up with one that is cut off again.
    pairs = (g.concat([x, x[:, :1]], 1) if steps % 2 else x).reshape(batch, -1, 2 * bands)
    first, second = pairs[:, :, :bands], pairs[:, :, bands:]
    second = _running_sum(g, step(first, second), 2 * decay)
    if steps > 2:
        first = g.concat([first[:, :1], step(second[:, :-1], first[:, 1:])], 1)
    return g.concat([first, second]).reshape(batch, -1, bands)[:, :steps]


def _smoothed_call(g: Int16Builder, stage: Pcen, level: Tensor, carried: Carried, delay: int) -> tuple[Tensor, Carried]:
    steps, top, decay = level.shape[1], level.top, math.log1p(-stage.smoothing)
    calls = g.relabelled(carried.calls, 1 / g.full)
    tick = (g.full - 1) // (delay // steps + 2) / g.full

    def has_passed(frame: int) -> Tensor:
        """Returns [batch, steps, 1], which is 1 from this frame of the stream on and 0 before it."""
        slope, needed = 4 / tick, np.ceil((frame - np.arange(steps)) / steps)
        flags = g.dense(calls, np.full((1, steps), slope), 1.0, step=slope / 127, bias=2 - 4 * needed, relu=True)
        return flags.reshape(-1, steps, 1)

    if delay:
        # Until the audio comes, the smoother is fed the value that it starts from.
        level = g.mul(level, has_passed(delay))
    drive = g.add_constant(level, math.log(stage.smoothing), top)
    if stage.initial == "first_frame":
        is_first = g.sub(has_passed(delay), has_passed(delay + 1))
        drive = g.add(drive, g.scaled(is_first, -math.log(stage.smoothing)))
    own, past = _running_sum(g, drive, decay), g.relabelled(carried.level, level.scale)
    last, remainder = _carried_on(g, own[:, -1:], past, carried.remainder, max(steps * decay, -top / 2))
    smoothed = last
    if steps > 1:
        decayed = g.add_constant(past, np.maximum(decay * np.arange(1, steps), -top)[:, None], top)
        smoothed = g.concat([add_logs(g, own[:, :-1], decayed), last], 1)
    return smoothed, Carried(last, remainder, g.add_constant(calls, tick, 1.0))


def _fine_scale(g: Int16Builder, decay: float) -> float:
    """Returns the scale of a word whose full scale is about 1, and which holds the decay exactly."""
    return -decay / round(-decay * g.full)


def _carried_on(g: Int16Builder, own: Tensor, past: Tensor, remainder: Tensor, decay: float) -> tuple[Tensor, Tensor]:
    """Returns `ln(exp(own) + exp(past + remainder + decay))`, and its new remainder.

    An error here comes back in every later call, and adds up to `1 / smoothing` times itself. So the sum is kept in
    two words, and the bump is exact relative to its own size.
    """
    coarse = (math.ceil(decay / past.scale) + 1) * past.scale
    scale = _fine_scale(g, decay)
    decayed = g.add_constant(past, coarse, past.top)
    ratio = exp(g, g.scaled(g.abs(g.sub(own, decayed)), -1), 0.0, 1.0)
    share = piecewise(g, ratio, lambda r: np.log1p(r + 1e-9) / (r + 1e-9), 0, 1, 0.001)
    fine = g.add_constant(g.relabelled(remainder, scale), decay - coarse, scale * g.full)
    fine = g.add(fine, g.mul(ratio, share, fine.top))
    larger = g.maximum(own, decayed)
    total = g.add(larger, fine)
    return total, g.add(fine, g.sub(larger, total))
