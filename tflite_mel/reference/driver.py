"""Runs a Spec's stages on one clip, each by its own reference."""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tflite_mel.reference.arrays import Arrays

if TYPE_CHECKING:
    from tflite_mel.language.stage_list import StageList


def stage_results(audio: np.ndarray, spec: "StageList", xp: Arrays | None = None) -> Iterator[np.ndarray]:
    """Yields the float64 result of each stage of `spec` in turn. `xp` is NumPy's `Arrays` by default."""
    xp = xp or Arrays()
    x, xp.notes = xp.array(audio), {"sample_rate": spec.sample_rate}
    for stage in spec.stages:
        x = stage.compute_reference(x, xp)
        yield np.asarray(x)


def reference_features(audio: np.ndarray, spec: "StageList", xp: Arrays | None = None) -> np.ndarray:
    """Returns the float64 features of mono `audio`, as [frames, bands] or in the layout that `spec` asks for."""
    [features] = deque(stage_results(audio, spec, xp), maxlen=1)
    return np.array(features)


def nearest_reference(got: np.ndarray, expected: np.ndarray, audio: np.ndarray, spec: "StageList") -> np.ndarray:
    """Returns `expected`, with each value that lies at a jump moved to the side that `got` took.

    Stages such as `round` and `rolloff` jump, and close to a jump float32 may rightly take either side.
    """
    if not spec.graph.output.notes.get("has_jumps") or got.shape != expected.shape:
        return expected
    runs: list[Arrays] = []
    sides = [expected]
    for nudge in (-1, 1, -1):
        # The first run could not know the other side's bounds, so it is repeated if a stage asked for them.
        if len(runs) < 2 or runs[0].bounded:
            runs.append(Arrays(nudge, tuple(runs)))
            sides.append(reference_features(audio, spec, runs[-1]))
    return np.clip(got, np.min(sides, 0), np.max(sides, 0))
