"""Samples clips from a representative dataset, and chooses a quantized model's scales from them."""

import math
import random
from dataclasses import dataclass
from typing import Any

import numpy as np

from tflite_mel import samples, signals
from tflite_mel.errors import MelError, warn
from tflite_mel.graph.reference import reference_features
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Options
from tflite_mel.spec import Spec, geometry

from . import datasets, scoring
from .terms import Terms

_PCM16_STEP = 2.0**-15

_MAX_CLIPS = 200
_MAX_SAMPLES = 1 << 22
_FEWEST_CLIPS = 8
#: One clip in this many is kept back for the gate.
_HELD_OUT = 4
#: An int8 output spans at most this much. Rounding alone then costs a mean of 0.13 dB, of the 0.15 allowed.
_WIDEST_INT8_DB = 132
_HEADROOM_DB = 6


@dataclass(frozen=True)
class Calibration:
    fitted: list[np.ndarray]
    held_out: dict[str, np.ndarray]
    peak: float


def sample_clips(dataset: Any, spec: Spec, options: Options, session: Any = None) -> Calibration:
    """A seeded, uniform sample of the dataset's clips that are not silent, taken in one pass."""
    shortest = geometry.timing(spec).min_samples
    length = _clip_length(spec, options)
    room = max(_FEWEST_CLIPS, min(_MAX_CLIPS, _MAX_SAMPLES // length))
    chooser, count, peak, is_empty = random.Random(0), 0, 0.0, True
    kept: list[tuple[str, np.ndarray]] = []
    for recording in datasets.recordings(dataset, spec.sample_rate, session):
        for index, clip in enumerate(samples.recut(recording.blocks, length)):
            level = samples.peak(clip, recording.name, first=index * length)
            if level > samples.SUSPECT_PEAK:
                raise MelError(f"{recording.name} peaks at {level:.0f}, but full scale is 1. Divide it by 32768.")
            is_empty &= len(clip) < shortest
            is_scrap = len(clip) < (max(shortest, length // 2) if index else shortest)
            if level >= _PCM16_STEP and not is_scrap:
                peak, count = max(peak, level), count + 1
                slot = count - 1 if count <= room else chooser.randrange(count)
                if slot < room:
                    kept[slot : slot + 1] = [
                        (f"{recording.name} at {index * length / spec.sample_rate:g} s", clip.copy())
                    ]
    if is_empty:
        raise MelError(f"The calibration set is empty, or has no recording of at least {shortest} samples.")
    if not kept:
        raise MelError("The calibration audio is all silence. Use recordings like those that the device will hear.")
    if options.precision == "int8":
        # Its terms hold near the calibrated level. Far below it, 8-bit audio is mostly zeros.
        loudest = max(samples.peak(clip) for _, clip in kept)
        kept = [(name, clip) for name, clip in kept if samples.peak(clip) >= loudest / 4]
    chooser.shuffle(kept)
    clips = [samples.pad_to(clip, options.samples or 0) for _, clip in kept]
    if len(kept) == 1:
        warn("With one clip to calibrate on, none is left to check on, so a built-in signal is used. Give more audio.")
        stand_in = signals.speech_like(spec.sample_rate, length) * np.float32(peak / signals.SPEECH_PEAK)
        return Calibration(clips, {"speech-like": stand_in}, peak)
    held = -(-len(kept) // _HELD_OUT)
    return Calibration(clips[held:], {f"{kept[n][0]} (held out, {n + 1})": clips[n] for n in range(held)}, peak)


def _clip_length(spec: Spec, options: Options) -> int:
    return options.samples or spec.waveform.samples or max(spec.sample_rate, 2 * geometry.timing(spec).min_samples)


def input_type(options: Options) -> TensorInfo:
    if options.input_type == "int8":
        return TensorInfo("waveform", (), "int8", min(options.calibrated_peak or 1.0, 1.0) / 127)
    return TensorInfo("waveform", (), options.input_type, _PCM16_STEP if options.input_type == "int16" else None)


def output_type(spec: Spec, options: Options, terms: Terms, clips: list[np.ndarray]) -> TensorInfo:
    waveform = input_type(options)

    def reference(clip: np.ndarray, gain_db: float = 0) -> np.ndarray:
        return reference_features(waveform.rounded(clip * np.float32(10 ** (gain_db / 20))), spec)

    if options.output_type == "int16":
        # Sixteen bits can cover everything from silence to full scale, so nothing need ever clip.
        length = _clip_length(spec, options)
        extremes = [*signals.built_in(spec.sample_rate, length).values(), np.ones(length, np.float32)]
        largest = max(abs(reference(clip)).max() for clip in [*extremes, *clips])
        return TensorInfo("features", (), "int16", float(np.float32(1.5 * (largest or 1.0) / 32767)))

    tables = [geometry.as_table(reference(clip, gain), spec) for clip in clips for gain in terms.gains_db]
    low, high = min(table.min() for table in tables), max(table.max() for table in tables)
    if terms.unit == "dB" and spec.compression and (per_db := _units_per_db(spec)):
        # The range need reach only as far under the quietest clip's peak as cells are scored.
        high += _HEADROOM_DB * per_db
        needed = min(table.max() for table in tables) - (terms.within_db + _HEADROOM_DB) * per_db
        silence = reference(np.zeros_like(clips[0])).min()
        low = max(min(low - _HEADROOM_DB * per_db, needed), min(silence, low), high - _WIDEST_INT8_DB * per_db)
    else:
        margin = 0.1 * (high - low)
        low, high = low - margin * (low != 0), high + margin
    return _int8_covering(float(low), float(high))


def _units_per_db(spec: Spec) -> float | None:
    """None where the bands are scaled differently."""
    bands = geometry.feature_bands(spec)
    zero, one = scoring.decibels(np.array([np.zeros(bands), np.ones(bands)]), spec)
    return 1 / float(one[0] - zero[0]) if np.allclose(one - zero, one[0] - zero[0]) else None


def _int8_covering(low: float, high: float) -> TensorInfo:
    # TFLite needs zero to be one of the values.
    low, high = min(low, 0.0), max(high, 0.0)
    scale = float(np.float32((high - low) / 255 or 1.0))
    return TensorInfo("features", (), "int8", scale, min(127, -128 + round(-low / scale)))


def fixed_output_type(options: Options, scale: Any, zero_point: Any) -> TensorInfo:
    if options.output_type == "float32":
        raise MelError("A float output has no scale or zero point. Add --output-type int8 or int16.")
    if not (isinstance(scale, int | float | np.floating) and 1e-30 < scale < math.inf):
        raise MelError(f"--output-scale must be a number above 0, not {scale!r}.")
    allowed = range(-128, 128) if options.output_type == "int8" else range(1)
    if (zero_point or 0) not in allowed:
        raise MelError(f"The zero point of {options.output_type} must be from {allowed[0]} to {allowed[-1]}.")
    return TensorInfo("features", (), options.output_type, float(scale), int(zero_point or 0))
