"""Runs a Spec's stages on one clip, each by its own reference."""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tflite_mel.reference.arrays import Arrays

if TYPE_CHECKING:
    from tflite_mel.spec import Spec


def stage_results(audio: np.ndarray, spec: "Spec", xp: Arrays | None = None) -> Iterator[np.ndarray]:
    """The float64 result of each stage in turn. By default it runs on NumPy."""
    xp = xp or Arrays()
    x, xp.notes = xp.array(audio), {"sample_rate": spec.sample_rate}
    for stage in spec.stages:
        x = stage.compute_reference(x, xp)
        yield np.asarray(x)


def reference_features(audio: np.ndarray, spec: "Spec", xp: Arrays | None = None) -> np.ndarray:
    """[samples] to float64 [frames, bands], or the layout that the Spec asks for."""
    [features] = deque(stage_results(audio, spec, xp), maxlen=1)
    return np.array(features)


def nearest_reference(got: np.ndarray, expected: np.ndarray, audio: np.ndarray, spec: "Spec") -> np.ndarray:
    """`expected`, but where a value lies so near a jump that float32 may rightly take either side, the side taken."""
    if not spec.graph.output.notes.get("has_jumps") or got.shape != expected.shape:
        return expected
    sides = np.stack([expected, *(reference_features(audio, spec, Arrays(nudge)) for nudge in (-1, 1))])
    return np.clip(got, sides.min(0), sides.max(0))
