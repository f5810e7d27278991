"""Runs a Spec's stages on one clip, each by its own reference."""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tflite_mel.ir.channels import channel_label
from tflite_mel.reference.arrays import Arrays

if TYPE_CHECKING:
    from tflite_mel.language.stage_list import StageList

#: With so many draws of noise, all are small by chance for about one value in a million.
_DRAWS = 6


def stage_results(audio: np.ndarray, spec: "StageList", xp: Arrays | None = None) -> Iterator[np.ndarray]:
    """Yields the float64 result of each stage of `spec` in turn. `xp` is NumPy's `Arrays` by default."""
    xp = xp or Arrays()
    x, xp.notes = xp.array(audio), {"sample_rate": spec.sample_rate}
    if spec.channels > 1:
        frames = np.broadcast_to(np.reshape(audio, (len(audio), -1)), (len(audio), spec.channels))
        x, each = xp.array(frames.mean(1, np.float64)), map(xp.array, frames.T)
        xp.notes["kept"] = {channel_label(index): (channel, dict(xp.notes)) for index, channel in enumerate(each)}
    for stage in spec.stages:
        x = stage.compute_reference(x, xp)
        yield np.asarray(x)


def reference_features(audio: np.ndarray, spec: "StageList", xp: Arrays | None = None) -> np.ndarray:
    """Returns the float64 features of `audio`, as [frames, bands] or in the layout that `spec` asks for.

    The audio is mono. A Spec that keeps channels apart takes [samples, channels], or mono audio for each of them.
    """
    spec.check_one_result("The reference")
    [features] = deque(stage_results(audio, spec, xp), maxlen=1)
    return np.array(features)


def nearest_reference(got: np.ndarray, expected: np.ndarray, audio: np.ndarray, spec: "StageList") -> np.ndarray:
    """Returns `expected`, with each value that lies at a jump moved to the side that `got` took.

    Stages such as `round` and `rolloff` jump, and close to a jump float32 may rightly take either side. Where many
    values are tied, or a phase is that of a bin at float32's rounding, the result may be any that this rounding gives.
    """
    notes = spec.graph.output.notes
    may_jump = notes.get("has_jumps") or notes.get("has_phases")
    if not may_jump or got.shape != expected.shape or np.allclose(got, expected, rtol=1e-5, atol=0):
        return expected
    runs: list[Arrays] = []
    sides = [expected]
    for nudge in (-1, 1, -1) if notes.get("has_jumps") else ():
        # The first run could not know the other side's bounds, so it is repeated if a stage asked for them.
        if len(runs) < 2 or runs[0].bounded:
            runs.append(Arrays(nudge, tuple(runs)))
            sides.append(reference_features(audio, spec, runs[-1]))
    got = np.where(np.isfinite(got), got, expected)
    nearest = np.clip(got, np.min(sides, 0), np.max(sides, 0))
    if not (notes.get("has_ties") or notes.get("has_phases")) or abs(got - nearest).max() <= 1e-4 * np.ptp(expected):
        return nearest
    noisy = (reference_features(audio, spec, Arrays(noise=np.random.default_rng(seed))) for seed in range(_DRAWS))
    reach = 3 * np.max([abs(features - expected) for features in noisy], 0)
    return np.clip(got, np.minimum(nearest, expected - reach), np.maximum(nearest, expected + reach))
