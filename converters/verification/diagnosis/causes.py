"""Finds why features differ: first among the usual mistakes, and then by matching them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tflite_mel.audio import loader
from tflite_mel.errors import MelError
from tflite_mel.language.order import LOGARITHMS, NORMALIZATIONS, USUAL_STAGES
from tflite_mel.reference.driver import reference_features
from tflite_mel.spec import Spec

from ...matching.evidence import MAX_SAMPLES
from ...matching.progress import STOPS, Progress, checkpoint, why_stopped
from ...matching.result import Match
from ...matching.search import search
from .. import scoring
from .comparison import Comparison
from .mistakes import usual_changes
from .wording import changes_between, differences, in_words


@dataclass(frozen=True)
class Diagnosis:
    """The causes of a difference in the features, each as a sentence."""

    causes: tuple[str, ...]
    #: What `--set` would take to make the model give the user's features.
    changes: dict[str, Any] = field(default_factory=dict)


def diagnose(comparison: Comparison, progress: Progress) -> Diagnosis:
    """Returns why the user's features are not the model's."""
    ours = comparison.spec
    progress.status = lambda: "trying the usual mistakes"
    try:
        with progress.running():
            if usual := _usual_mistake(comparison):
                return usual
    except STOPS as stop:
        return Diagnosis((why_stopped(stop),))
    is_short, is_plane = len(comparison.clip) <= MAX_SAMPLES, comparison.given.values.squeeze().ndim == 2
    presets_only = not (_is_usual(ours) and is_plane)
    found = _searched(comparison, progress, presets_only) if is_short else None
    if found and found.matched and found.spec:
        return _explained(comparison, found.spec, found.preset)
    if not _is_usual(ours):
        return Diagnosis((*_shifted(comparison), "to find the stages that made yours, run: tflite-mel match"))
    if not found or presets_only:
        return Diagnosis(("it is none of the usual mistakes. To search further, give a short clip's [frames, bands]",))
    near = found.spec and _is_usual(found.spec) and _changed(found.spec, {"output": ours.output})
    nearest = in_words(ours, near) if near else ()
    return Diagnosis((*_shifted(comparison), *(f"perhaps {cause}" for cause in nearest), *found.hints))


def _is_usual(spec: Spec) -> bool:
    """Returns whether a Spec has only stages that a search can find, so that the differences from one are few."""
    return spec.stages_by_key.keys() <= USUAL_STAGES


def _searched(comparison: Comparison, progress: Progress, presets_only: bool) -> Match:
    """Searches for the user's Spec at the model's rate, and then at the file's."""
    ours = comparison.spec.sample_rate

    def at(rate: int, known: dict[str, Any]) -> Match:
        return search(
            comparison.clip_at(rate), rate, comparison.given, known, None, progress, presets_only=presets_only
        )

    found = at(ours, {"sample_rate": ours})
    rate = loader.rate_and_channels(comparison.path)[0] if comparison.path else ours
    if not (found.matched or found.was_stopped) and rate != ours and (at_own_rate := at(rate, {})).matched:
        return at_own_rate
    return found


def _explained(comparison: Comparison, theirs: Spec, preset: str | None) -> Diagnosis:
    """Returns how the model differs from `theirs`, a Spec that gives the user's features."""
    ours = comparison.spec
    if _is_usual(ours) and _is_usual(theirs) and (alike := _changed(theirs, {"output": ours.output})):
        return _between(ours, _towards(ours, alike, comparison))
    if preset:
        return Diagnosis((f"yours are those of the {preset} preset. For their Spec, run: tflite-mel match",))
    advice = "for the Spec that made yours, run: tflite-mel match"
    if not (stretch := theirs.stages_by_key.get("stretch")):
        return Diagnosis((advice,))
    ends = "{low:g} and {high:g}".format(**dict(stretch))
    cause = f"your code maps the clip's lowest and highest values to {ends}, this model does not"
    changes = {"stretch": stretch.given_values()}
    if (mended := _changed(ours, changes)) and _gives_theirs(comparison, mended):
        return Diagnosis((cause,), changes)
    return Diagnosis((cause, f"more differs: {advice}"))


def _usual_mistake(comparison: Comparison) -> Diagnosis | None:
    ours = comparison.spec
    if _gives_theirs(comparison, ours):
        return Diagnosis(("yours are what this model's Spec gives, so the fault is in the model or its runtime",))
    if cause := next(_mishandled(comparison), None):
        return Diagnosis((cause,))
    for changes in usual_changes(ours):
        checkpoint()
        if (theirs := _changed(ours, changes)) and theirs != ours and _gives_theirs(comparison, theirs):
            return _between(ours, theirs)
    return None


def _between(ours: Spec, theirs: Spec) -> Diagnosis:
    return Diagnosis(in_words(ours, theirs), changes_between(ours, theirs))


def _changed(spec: Spec, changes: dict[str, Any]) -> Spec | None:
    try:
        return spec.replace(changes)
    except MelError:
        return None


def _gives_theirs(comparison: Comparison, spec: Spec, clip: np.ndarray | None = None) -> bool:
    if clip is None:
        clip = comparison.clip_at(spec.sample_rate)
    is_long_enough = len(clip) >= spec.graph.timing.min_samples
    if not is_long_enough or np.prod(spec.shape(len(clip))) != comparison.given.values.size:
        return False
    return comparison.passes(comparison.with_features(reference_features(clip, spec), spec))


def _mishandled(comparison: Comparison) -> Iterator[str]:
    """Yields the mistakes on the way into the front end, or out of it, that explain the user's features."""
    spec, got = comparison.spec, comparison.trial.got
    rearranged = [("yours have the highest band first: they were flipped, as for a picture", _flipped(got, spec))]
    if got.squeeze().ndim == 2:
        cause = "yours hold the right values in the wrong order: they were reshaped where they needed transposing"
        plane = got.squeeze()
        rearranged += [(cause, x.reshape(got.shape)) for x in (plane.T, plane.reshape(plane.T.shape).T)]
    yield from (cause for cause, x in rearranged if comparison.passes(comparison.with_features(x, spec)))
    yield from (cause for cause, clip in _misread(comparison) if _gives_theirs(comparison, spec, clip))


def _flipped(features: np.ndarray, spec: Spec) -> np.ndarray:
    matrix = spec.graph.as_matrix(features)[:, ::-1]
    return spec.graph.layout.arranged(matrix.reshape(-1, *spec.graph.output.node.shape))


def _misread(comparison: Comparison) -> Iterator[tuple[str, np.ndarray]]:
    if not comparison.path:
        return
    wanted, (rate, channels) = comparison.spec.sample_rate, loader.rate_and_channels(comparison.path)
    each = [loader.load_audio(comparison.path, rate, channel=channel) for channel in range(min(channels, 8))]
    if rate != wanted:
        yield f"yours were not resampled: the file's {rate} Hz were taken for {wanted} Hz", np.mean(each, 0)
    if channels > 1:
        for channel, clip in enumerate(each):
            cause = f"yours are of channel {channel} alone, and these of the mean of the file's {channels} channels"
            yield cause, loader.resample(clip, rate, wanted)
        mixed = np.column_stack(each).ravel()
        yield f"yours take the file's {channels} interleaved channels for one", loader.resample(mixed, rate, wanted)


def _towards(ours: Spec, theirs: Spec, comparison: Comparison) -> Spec:
    """Takes back every difference that the clip does not show, so that only real ones are named."""
    levels = (*LOGARITHMS, *NORMALIZATIONS)
    groups = [("waveform", *levels), levels, ("frames", "window"), LOGARITHMS, NORMALIZATIONS]
    for names in [*groups, *((name,) for name in ours.stages_by_key | theirs.stages_by_key)]:
        theirs = _if_as_good(theirs, {name: ours.stages_by_key.get(name) for name in names}, comparison)
    back = differences(theirs, ours)
    window = {key: value for key, value in back.items() if key.startswith(("window.", "frames.length"))}
    theirs = _if_as_good(theirs, window, comparison)
    for key, value in differences(theirs, ours).items():
        theirs = _if_as_good(theirs, {key: value}, comparison)
    return theirs


def _if_as_good(spec: Spec, changes: dict[str, Any], comparison: Comparison) -> Spec:
    other = _changed(spec, changes)
    return other if other and other != spec and _gives_theirs(comparison, other) else spec


def _shifted(comparison: Comparison) -> Iterator[str]:
    trial, spec = comparison.trial, comparison.spec
    if trial.errors and comparison.tolerances.unit == scoring.unit_of(spec) == "dB":
        theirs, ours = (scoring.decibels(spec.graph.as_matrix(x), spec) for x in (trial.expected, trial.got))
        low, middle, high = np.percentile((theirs - ours)[trial.errors.scored], [10, 50, 90])
        if high - low < abs(middle) / 2:
            yield f"yours are about {abs(middle):.3g} dB {'higher' if middle > 0 else 'lower'} throughout"
