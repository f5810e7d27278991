"""A model's features of one clip, beside the user's own."""

import functools
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tflite_mel.audio import samples
from tflite_mel.audio.loader import load_audio, rate_and_channels
from tflite_mel.errors import MelError
from tflite_mel.files.features import Features, load_features
from tflite_mel.runtime.extractor import Extractor
from tflite_mel.runtime.model import Model
from tflite_mel.spec import Spec

from ...matching.edges import with_samples
from .. import scoring
from ..clips import as_spec_takes_it
from ..tolerances import Tolerances
from ..trials import Trial, statistics

#: Values under those that the tolerances score may be this many times as far off, by amplitude.
_DEEP_ALLOWANCE = 10


def comparisons(extractor: Extractor, audio: Any, features: Any, tolerances: Tolerances) -> list["Comparison"]:
    """Holds the model to the user's features of one recording: whole, or clip by clip if that is how they come."""
    source, model, given = _one_clip(audio, extractor.channels), extractor.model, load_features(features)
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    recording, clips, rate = _as_input(source, path, model), model.clips, model.input_format.rate
    compare = functools.partial(Comparison, model, tolerances, path or "the clip")
    if not clips:
        return [compare(recording, extractor(recording), given, model.spec, path)]

    fixed = model.input_format.resampled(model.options.samples or 0)
    spec, starts = _cut_to(model.spec, fixed) if fixed else model.spec, clips.starts(len(recording))
    readings = []
    whole_size = np.prod(model.spec.shape(model.input_format.resampled(len(recording))))
    if len(recording) > clips.length and not extractor.needs_clips and given.values.size == whole_size:
        readings.append([compare(recording, extractor(recording), given, model.spec, path)])
    shape = spec.shape(model.input_format.resampled(clips.length))
    if len(starts) > 1 and (parts := _clip_by_clip(given, len(starts), shape, spec)):
        each = zip(starts, extractor.clips(recording), parts, strict=True)
        # Only the first clip can be read again from the file's start, as a diagnosis may want to.
        readings.append(
            [
                compare(recording[start:][: clips.length], got, part, spec, None if start else path, start / rate)
                for start, got, part in each
            ]
        )
    if readings:
        return min(readings, key=lambda reading: max(comparison.trial.worst_error for comparison in reading))
    first = compare(recording, extractor(recording[: model.options.samples]), given, spec, path)
    if len(starts) > 1:
        note = f"the recording makes {len(starts)} clips, and only its first {clips.reach / rate:.4g} s are compared"
        first.trial = replace(first.trial, note=note)
    return [first]


class Comparison:
    """`trial` holds the model's features of one clip to the user's. Other candidates can be held to them too."""

    def __init__(
        self,
        model: Model,
        tolerances: Tolerances,
        name: str,
        clip: np.ndarray,
        got: np.ndarray,
        given: Features,
        spec: Spec,
        path: str | None,
        start_seconds: float = 0.0,
    ) -> None:
        self.tolerances, self.given, self.path = tolerances, given, path
        self._name = name + f" at {start_seconds:.4g} s" * bool(start_seconds)
        #: At the Spec's rate. No other is asked of an array.
        self.clip = as_spec_takes_it(clip, model)
        self.clip_at = functools.cache(lambda rate: load_audio(path, rate) if path else self.clip)
        #: What the model computes for this clip, with its cutting or padding.
        self.spec = spec
        self.trial = self.with_features(got, spec)

    def with_features(self, got: np.ndarray, spec: Spec) -> Trial:
        """Holds these features to the user's, in whichever layout suits better."""
        trials = [self._trial(got, theirs, spec) for theirs in _laid_out(self.given, got.shape, spec)]
        if not trials:
            fault = (
                f"{self.given.name} has shape {list(self.given.values.shape)}, and the model gives {list(got.shape)}"
            )
            return Trial(self._name, 0, self.clip, got, self.given.values, fault=fault)
        return min(trials, key=lambda trial: trial.errors.values.mean() if trial.errors else np.inf)

    def passes(self, trial: Trial) -> bool:
        if trial.fault or not trial.errors or trial.excess is None:
            return False
        return not self.tolerances.missed(statistics([trial.excess[trial.errors.scored]]))

    @property
    def allowance(self) -> float:
        """The most that the rounding of the user's features excuses in a scored value."""
        errors, excess = self.trial.errors, self.trial.excess
        return float((errors.values - excess)[errors.scored].max()) if errors and excess is not None else 0.0

    def _trial(self, got: np.ndarray, theirs: Features, spec: Spec) -> Trial:
        name = self._name
        if not np.isfinite(got).all():
            return Trial(name, 0, self.clip, got, theirs.values, fault=f"{name} gives NaN or infinity")
        expected = np.clip(got, theirs.values - theirs.rounding, theirs.values + theirs.rounding)
        errors, beyond_rounding = (
            scoring.compare(
                got, values, spec, clip=self.clip, within_db=self.tolerances.within_db, unit=self.tolerances.unit
            )
            for values in (theirs.values, expected)
        )
        excess = np.minimum(beyond_rounding.values, errors.values)
        trial = Trial(name, 0, self.clip, got, theirs.values, errors, excess=excess)
        is_in_db = self.tolerances.unit == scoring.unit_of(spec) == "dB"
        if is_in_db and self.tolerances.max and excess[errors.scored].max() <= self.tolerances.max:
            # The tolerances excuse the weakest values' rounding, but another floor down there is a real difference.
            weighted = scoring.amplitude_errors(spec.graph.as_matrix(got), spec.graph.as_matrix(expected), spec)
            if weighted.max() > _DEEP_ALLOWANCE * self.tolerances.max:
                return replace(trial, fault=f"the weakest values differ by up to {errors.values.max():.3g} dB")
        return trial


def _as_input(source: Any, path: str | None, model: Model) -> np.ndarray:
    takes = model.input_format
    if not path:
        return samples.checked_channels(source, takes.channels)
    # Resampling it twice would change the highest bands, which the user's features would be blamed for.
    if takes.resamples and (rate := rate_and_channels(path)[0]) != takes.rate:
        raise MelError(
            f"{path} is at {rate} Hz, and this model resamples from {takes.rate} Hz. "
            "Give a recording at that rate, or a model that was converted without --input-rate."
        )
    return samples.in_each_channel(load_audio(path, takes.rate, rules=model.files), takes.channels)


def _cut_to(spec: Spec, samples: int) -> Spec:
    return spec if spec.graph.output.node.grid.fixed_samples else with_samples(spec, samples)


def _one_clip(audio: Any, channels: int) -> Any:
    if isinstance(audio, str | os.PathLike) or getattr(audio, "ndim", None) in (1, 1 + (channels > 1)):
        return audio
    clips = [] if audio is None else list(audio.values() if isinstance(audio, Mapping) else audio)
    if len(clips) != 1:
        raise MelError(f"Features are compared with the one recording that they were made from, not {len(clips)}.")
    return clips[0]


def _clip_by_clip(given: Features, count: int, shape: tuple[int, ...], spec: Spec) -> list[Features] | None:
    """Splits features that are `count` clips of this shape, one after another along their first or their last axis."""
    for axis in (0, -1) if given.values.size == count * np.prod(shape) else ():
        if given.values.shape[axis] % count == 0:
            pairs = zip(np.split(given.values, count, axis), np.split(given.rounding, count, axis), strict=True)
            parts = [replace(given, values=values, rounding=rounding) for values, rounding in pairs]
            if any(_laid_out(parts[0], shape, spec)):
                return parts
    return None


def _laid_out(given: Features, shape: tuple[int, ...], spec: Spec) -> Iterator[Features]:
    """Yields the features in `shape`, with time or bands first. A flat array is read both ways.

    Patches and channels may also come as one frame a row, which is how `extract` prints them.
    """
    graph = spec.graph
    if given.values.size == np.prod(shape) and given.values.shape[1:] == graph.output.node.shape[-1:]:
        pair = (graph.layout.arranged(x.reshape(-1, *graph.output.node.shape)) for x in (given.values, given.rounding))
        if (as_rows := Features(given.name, *pair)).values.shape == shape and len(shape) > 2:
            yield as_rows
    wanted = [size for size in shape if size > 1]
    swapped, own = [*wanted[:-2], *wanted[:-3:-1]], [size for size in given.values.shape if size > 1]
    is_flat = own == [np.prod(wanted)]
    if own == wanted or is_flat:
        yield given.reshaped(*shape)
    if len(wanted) > 1 and (own == swapped or is_flat):
        yield given.reshaped(*swapped).transposed().reshaped(*shape)
