"""Chooses the scale and the zero point of an integer output."""

import numpy as np

from tflite_mel import signals
from tflite_mel.errors import MelError
from tflite_mel.ir import ops
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Options
from tflite_mel.spec import Spec

from ..tflite.building import input_type
from ..verification.scoring import shrinks_with_the_sound
from ..verification.tolerances import Tolerances
from .sampling import clip_length

#: An int8 output spans at most this much. Rounding alone then costs a mean of 0.13 dB, of the 0.15 allowed.
_WIDEST_INT8_DB = 132
_HEADROOM_DB = 6
#: In frames.
_LONGEST_SILENCE = 5000


def output_type(spec: Spec, options: Options, tolerances: Tolerances, clips: list[np.ndarray]) -> TensorInfo:
    """One that covers the features of these clips."""
    waveform = input_type(options)

    def reference(clip: np.ndarray, gain_db: float = 0) -> np.ndarray:
        return reference_features(waveform.rounded(clip * np.float32(10 ** (gain_db / 20))), spec)

    if options.output_type == "int16":
        # Sixteen bits can cover everything from silence to full scale, so nothing need ever clip.
        length = clip_length(spec, options)
        extremes = [*signals.built_in(spec.sample_rate, length).values(), np.ones(length, np.float32)]
        if any(isinstance(node.op, ops.Smooth) for node in spec.graph.nodes):
            extremes += _onsets(spec, options)
        largest = max(abs(reference(clip)).max() for clip in [*extremes, *clips])
        scale = 1.5 * (largest or 1.0) / 32767
        if options.is_integer and shrinks_with_the_sound(spec):
            # A shift by a whole number of steps adds no rounding, and leaves what it shifts the same room.
            shift = float(abs(reference(np.zeros(length, np.float32))).max())
            scale += shift / 32767
            scale = shift / (shift // scale) if shift > 2 * scale else scale
        return TensorInfo("features", (), "int16", float(np.float32(scale)))

    features = [reference(clip, gain) for clip in clips for gain in tolerances.gains_db]
    low, high = min(each.min() for each in features), max(each.max() for each in features)
    if per_db := _units_per_db(spec):
        # The range need reach only as far under the quietest clip's peak as values are scored.
        high += _HEADROOM_DB * per_db
        needed = min(each.max() for each in features) - (tolerances.within_db + _HEADROOM_DB) * per_db
        silence = reference(np.zeros_like(clips[0])).min()
        low = max(min(low - _HEADROOM_DB * per_db, needed), min(silence, low), high - _WIDEST_INT8_DB * per_db)
    else:
        margin = 0.1 * (high - low)
        low, high = low - margin * (low != 0), high + margin
    return _int8_covering(float(low), float(high))


def _onsets(spec: Spec, options: Options) -> list[np.ndarray]:
    """Loud sound after the longest silence that a smoother remembers, which gives PCEN its largest values."""
    timing = spec.graph.timing
    silence = 0 if options.samples else min(timing.history, _LONGEST_SILENCE * timing.steps.hop)
    length = silence + clip_length(spec, options)
    loud = signals.built_in(spec.sample_rate, min(length, 2 * timing.steps.length))
    return [np.pad(loud[name], (length - len(loud[name]), 0)) for name in ("noise", "full scale")]


def _units_per_db(spec: Spec) -> float | None:
    """None where the features are not on one log scale."""
    scale = spec.graph.output.scale
    if not scale or not scale.is_logarithmic:
        return None
    steps = np.ravel(scale.decibels(np.ones(1)) - scale.decibels(np.zeros(1)))
    return 1 / float(steps[0]) if np.allclose(steps, steps[0]) else None


def _int8_covering(low: float, high: float) -> TensorInfo:
    # TFLite needs zero to be one of the values.
    low, high = min(low, 0.0), max(high, 0.0)
    scale = float(np.float32((high - low) / 255 or 1.0))
    return TensorInfo("features", (), "int8", scale, min(127, -128 + round(-low / scale)))


def fixed_output_type(options: Options, scale: float | None, zero_point: int | None) -> TensorInfo:
    """The one that the user gives, such as a classifier's."""
    if options.output_type == "float32":
        raise MelError("A float output has no scale or zero point. Add --output-type int8 or int16.")
    if scale is None:
        raise MelError("--output-zero-point needs --output-scale.")
    if zero_point and options.output_type == "int16":
        raise MelError("The zero point of int16 must be 0.")
    return TensorInfo("features", (), options.output_type, scale, zero_point or 0)
