"""Samples clips from a representative dataset."""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np

from tflite_mel import signals
from tflite_mel.audio import samples
from tflite_mel.errors import MelError, warn
from tflite_mel.runtime.model import Options
from tflite_mel.spec import Spec

from ..tflite.building import PCM16_STEP

_MAX_CLIPS = 200
_MAX_SAMPLES = 1 << 22
_FEWEST_CLIPS = 8
#: One clip in this many is kept back for the accuracy check.
_HELD_OUT = 4


@dataclass(frozen=True)
class Calibration:
    """Clips to choose ranges from, clips to check the result on, and the largest sample of all."""

    fitted: list[np.ndarray]
    held_out: dict[str, np.ndarray]
    peak: float


def sample_clips(dataset: Any, spec: Spec, options: Options, session: Any = None) -> Calibration:
    """A seeded, uniform sample of the dataset's clips that are not silent, taken in one pass."""
    from . import datasets  # Only a dataset needs the decoders, which take time to load.

    shortest = spec.graph.timing.min_samples
    length = clip_length(spec, options)
    room = max(_FEWEST_CLIPS, min(_MAX_CLIPS, _MAX_SAMPLES // length))
    chooser, count, peak, is_empty = random.Random(0), 0, 0.0, True
    kept: list[tuple[str, np.ndarray]] = []
    for recording in datasets.recordings(dataset, spec.sample_rate, session):
        for index, clip in enumerate(samples.recut(recording.blocks, length)):
            clip_peak = samples.peak(clip, recording.name, first=index * length)
            if clip_peak > samples.SUSPECT_PEAK:
                raise MelError(f"{recording.name} peaks at {clip_peak:.0f}, but full scale is 1. Divide it by 32768.")
            is_empty &= len(clip) < shortest
            is_scrap = len(clip) < (max(shortest, length // 2) if index else shortest)
            if clip_peak >= PCM16_STEP and not is_scrap:
                peak, count = max(peak, clip_peak), count + 1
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
        # Its tolerances hold near the calibrated peak. Far below it, 8-bit audio is mostly zeros.
        loudest = max(samples.peak(clip) for _, clip in kept)
        kept = [(name, clip) for name, clip in kept if samples.peak(clip) >= loudest / 4]
    chooser.shuffle(kept)
    clips = [samples.pad_to(clip, length if options.samples else 0) for _, clip in kept]
    if len(kept) == 1:
        warn("With one clip to calibrate on, none is left to check on, so a built-in signal is used. Give more audio.")
        stand_in = signals.speech_like(spec.sample_rate, length) * np.float32(peak / signals.SPEECH_PEAK)
        return Calibration(clips, {"speech-like": stand_in}, peak)
    held = -(-len(kept) // _HELD_OUT)
    return Calibration(clips[held:], {f"{kept[n][0]} (held out, {n + 1})": clips[n] for n in range(held)}, peak)


def clip_length(spec: Spec, options: Options) -> int:
    """That of the clips that a model is calibrated on, at the Spec's rate."""
    return (
        options.input_format(spec.sample_rate).resampled(options.samples or 0)
        or spec.graph.output.node.grid.fixed_samples
        or max(spec.sample_rate, 2 * spec.graph.timing.min_samples)
    )
