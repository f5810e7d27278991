"""How far features are from the reference's. docs/accuracy.md defines the terms."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tflite_mel.constants import scaling
from tflite_mel.graph.reference import reference_features
from tflite_mel.spec import Spec, geometry
from tflite_mel.spec.stages import Decibels, Log, MinMax, PerClip, Raw, Standard

Unit = Literal["dB", "%"]
#: Where linear features are zero, their level is this. float32 holds nothing smaller.
_SMALLEST = 1e-37
#: What a few steps in float32 leave, as a share of the largest value.
_ROUNDING = 4 * 2.0**-23


def unit_of(spec: Spec) -> Unit:
    """dB for features that are a level, however scaled. Others are scored in percent of the reference's range."""
    normalization = spec.normalization
    is_level = (
        not (isinstance(spec.spectrum, Raw) or spec.mfcc or spec.deltas or geometry.compresses_before_mel(spec))
        and not (spec.energy and not isinstance(spec.compression, Log))
        and isinstance(spec.compression, Log | Decibels | None)
        and isinstance(normalization, Standard | MinMax | None)
        and not (isinstance(normalization, MinMax) and normalization.clip)
        # A shift rounds a linear spectrum's weak values away.
        and not (normalization and not spec.compression and scaling.centre_and_spread(normalization)[0].any())
    )
    return "dB" if is_level else "%"


def decibels(table: np.ndarray, spec: Spec) -> np.ndarray:
    """The level that each cell stands for, up to a constant: 10 log10 of a power, or 20 log10 of a magnitude."""
    x = table.astype(np.float64)
    if isinstance(spec.normalization, Standard | MinMax):
        centre, spread = scaling.centre_and_spread(spec.normalization)
        x = x * spread + centre
    if isinstance(spec.compression, Decibels) and spec.compression.unit_range:
        x = x * np.ptp(spec.compression.unit_range)
    if isinstance(spec.compression, Log | Decibels):
        natural_log = x / scaling.log_factor(spec.compression)
    else:
        natural_log = np.log(np.maximum(x, _SMALLEST))
    return natural_log * 20 / np.log(10) / geometry.spectrum_power(spec)


def amplitude_errors(got: np.ndarray, expected: np.ndarray, spec: Spec) -> np.ndarray:
    """In dB, for every cell of two tables of levels. More than 80 dB down, an error counts by its amplitude.

    That excuses float32's noise there, but not another floor. Frames of digital silence hold no noise.
    """
    is_silent = np.ptp(expected, axis=1, keepdims=True) == 0
    got, expected = decibels(got, spec), decibels(expected, spec)
    beyond = np.maximum(expected.max() - np.maximum(got, expected) - 80, 0)
    return abs(got - expected) * np.where(is_silent, 1, 10 ** (-beyond / 20))


@dataclass(frozen=True)
class Errors:
    """One clip's errors, as [frames, bands]."""

    values: np.ndarray
    #: Which cells the terms apply to.
    scored: np.ndarray
    #: How far each of the reference's cells is under its strongest, in dB. None if the features are not a level.
    depth: np.ndarray | None
    #: In its place, where each lies between the reference's lowest and highest, from 0 to 1.
    share_of_range: np.ndarray | None = None


def _least_range(expected: np.ndarray, spec: Spec, clip: np.ndarray) -> np.ndarray:
    """For each band, the range of which float32's rounding would be 0.1%. A smaller one is mostly that rounding."""
    stage = spec.normalization
    if not (isinstance(stage, PerClip) and stage.divide):
        return 1000 * _ROUNDING * abs(expected).max()
    # Dividing a nearly steady band by its deviation magnifies the rounding of the values before the division.
    unused: dict[str, object] = {"normalization": None, "patches": None, "output": {}}
    unused |= {} if spec.length and spec.length.before_normalization else {"length": None}
    before = reference_features(clip, spec.replace(unused))
    deviation = (before - before[:1]).std(0 if stage.per_band else None)
    # A band that is exactly steady has no rounding to magnify.
    return np.where(deviation > 0, 1000 * _ROUNDING * abs(before).max() / (deviation + stage.epsilon), 0)


def compare(got: np.ndarray, expected: np.ndarray, spec: Spec, *, clip: np.ndarray, within_db: float) -> Errors:
    got, expected = geometry.as_table(got, spec), geometry.as_table(expected, spec)
    if unit_of(spec) == "%":
        # Rounding error is no range: features that are the same everywhere are scored against their own size.
        size = max(abs(expected).max(), 1)
        spread = np.ptp(expected) if np.ptp(expected) > 1e-9 * size else size
        shares = (expected - expected.min()) / spread
        return Errors(
            100 * abs(got - expected) / np.maximum(spread, _least_range(expected, spec, clip)),
            np.ones(got.shape, bool),
            None,
            shares,
        )
    got, expected = decibels(got, spec), decibels(expected, spec)
    # Frames that the length stage added may hold any value, so they do not set the peak.
    from_audio = expected if spec.patches else expected[: geometry.frame_count(spec, len(clip))]
    depth = from_audio.max() - expected
    # A cell that should be far down, but that the model lifts well into the scored range, is no rounding error.
    lifted = from_audio.max() - got <= within_db / 2
    return Errors(abs(got - expected), (depth <= within_db) | lifted, depth)
