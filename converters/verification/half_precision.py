"""Checks a model against its limits for a GPU that computes in float16."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tflite_mel import signals
from tflite_mel.audio.samples import in_each_channel, peak
from tflite_mel.errors import MelError, MelWarning
from tflite_mel.ir.scale import Scale
from tflite_mel.reference.driver import stage_results
from tflite_mel.runtime.extractor import Extractor
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.support import is_made_for_float16

from . import scoring
from .clips import Clip
from .references import Reference
from .report import Report
from .stage_tensors import OpenSession, StageTensor, stage_tensors
from .summary import summarize
from .tolerances import QUIET_GAIN_IN_FLOAT16_DB, tolerances_in_float16
from .trials import Trial, run_trials, statistics

#: At these gains, the built-in signals must only give finite features.
_EXTREME_GAINS_DB = (0, 20, 60, -60, -100)
#: Audio that peaks under this is quiet as it is.
_QUIET_PEAK = 0.1
#: The limits on loud audio are for speech, so these built-in signals must meet those for quiet audio. MFCCs are not
#: scored on them, since they mix in bands far under the peak, where a float16 input leaves only its own rounding.
_UNLIKE_SPEECH = ("sweep", "clicks", "full scale")
_NOT_MADE_FOR_IT = (
    "it holds on a GPU that is set to float32, but was not made for a GPU's default float16. "
    "Convert it again with --target gpu"
)


def with_float16(
    report: Report,
    model: Model,
    reference: Reference,
    clips: Sequence[Clip],
    open_session: OpenSession,
    runtime: str,
    tolerance: float | None = None,
) -> Report:
    """Returns `report`, which passed in float32, with the verdict in float16 added. `open_session` runs float16."""
    extractor = Extractor._on_session(model, open_session(model.content))
    unit, tolerance = scoring.unit_of(model.spec, model.options), tolerance or model.options.tolerance
    scored = [clip for clip in clips if unit == "dB" or clip.name not in _UNLIKE_SPEECH]
    results = []
    for is_quiet, group in enumerate(_loud_and_quiet(scored)):
        if group:
            limits = tolerances_in_float16(unit, tolerance, is_quiet=bool(is_quiet))
            trials = run_trials(extractor, reference, group, limits)
            results.append(summarize(trials, limits, runtime + ", when quiet" * is_quiet, reference.name))
    worst, trial = max(results, key=lambda result: result[0].times_the_limit)
    failures = worst.failures
    if not failures and (extreme := next(_not_finite(extractor), None)):
        worst, trial = replace(worst, times_the_limit=np.inf), extreme
        failures = (f"{extreme.name} gives NaN or infinity",)
    report = replace(report, in_float16=tuple(result[0] for result in results))
    if not failures:
        return report
    is_made_for_it = is_made_for_float16(model)
    return replace(
        report,
        passed=False,
        failures=tuple(f"in float16, {failure}" for failure in failures),
        stage=_stage_that_cannot_hold(model, trial, open_session) if is_made_for_it else None,
        notes=report.notes if is_made_for_it else (*report.notes, _NOT_MADE_FOR_IT),
        times_the_limit=worst.times_the_limit,
    )


def float16_advice(report: Report, passes: Callable[[dict[str, Any]], bool]) -> str:
    """Returns advice for a model that fails only with `--target gpu`. `passes` converts it with other options."""
    text = (
        f"A GPU computes in float16 by default, in which {report.stage or 'this Spec'} cannot hold. "
        "Leave out --target gpu, and run the model on the CPU or on a GPU that is set to float32."
    )
    needed = max((half.times_the_limit * (half.terms.p99 or 0) for half in report.in_float16), default=np.inf)
    if needed + report.times_the_limit < np.inf and passes({"tolerance": (tolerance := float(f"{1.1 * needed:.2g}"))}):
        text += f" To accept this error, add --tolerance {tolerance:g}."
    return text


def _loud_and_quiet(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip]]:
    """Returns the clips of the loud recordings, and those of all recordings at a quiet level."""
    loud = {clip.recording for clip in clips if peak(clip.samples) >= _QUIET_PEAK}
    gain, suffix = np.float32(10 ** (QUIET_GAIN_IN_FLOAT16_DB / 20)), f", at a gain of {QUIET_GAIN_IN_FLOAT16_DB} dB"
    quiet = [Clip(x.name + suffix, x.samples * gain, x.recording + suffix) if x.recording in loud else x for x in clips]
    return [clip for clip in clips if clip.recording in loud and clip.name not in _UNLIKE_SPEECH], quiet


def _not_finite(extractor: Extractor) -> Iterator[Trial]:
    model, audio = extractor.model, extractor.model.input_format
    length = model.options.samples or max(audio.rate // 5, 2 * model.min_samples)
    for name, signal in signals.built_in(audio.rate, length).items():
        for gain_db in _EXTREME_GAINS_DB if name in ("speech-like", "full scale") else (0,):
            clip = signal * np.float32(10 ** (gain_db / 20))
            waveform = in_each_channel(clip, audio.channels)
            if not np.isfinite(got := _features(extractor, waveform)).all():
                yield Trial(f"{name} at a gain of {gain_db} dB", 0, clip, got, got, waveform=waveform)


def _features(extractor: Extractor, waveform: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings():
        # The audio is over full scale on purpose.
        warnings.simplefilter("ignore", MelWarning)
        return extractor(waveform)


def _stage_that_cannot_hold(model: Model, trial: Trial, open_session: OpenSession) -> str | None:
    """Returns the stage after the last one that meets the limits. An earlier one may be off without harm."""
    try:
        tensors = stage_tensors(model, trial.clip if trial.waveform is None else trial.waveform, open_session)
    except (MelError, LookupError, ValueError):
        return None
    graph, blamed, group = model.spec.graph, None, []
    # The layout changes no value.
    final = graph.signals[-2 if graph.output.content == "the output" else -1]
    stages = zip(graph.inputs, graph.signals[1:], tensors, stage_results(trial.clip, model.spec), strict=True)
    for before, after, candidates, expected in stages:
        group.append(before.origin.key)
        # A spectrum is wider than float16 until a later stage needs its plain values, so it is judged with that stage.
        is_spectrum = after.scale and not after.scale.is_logarithmic and after.content != "frames"
        if after is final or (candidates and not is_spectrum):
            holds = after is not final and _holds(candidates[0], expected, after.scale)
            *others, last = group
            name = f"{last} (computed together with {', '.join(others)})" if others else last
            blamed, group = None if holds else blamed or name, []
        if after is final:
            break
    return blamed


def _holds(tensor: StageTensor, expected: np.ndarray, scale: Scale | None) -> bool:
    expected = expected if tensor.bins is None else expected[:, tensor.bins]
    got = tensor.values.ravel()[: expected.size]
    if got.size < expected.size or not np.isfinite(got).all():
        return False
    got = got.reshape(expected.shape)
    limits = tolerances_in_float16("dB" if scale else "%", None, is_quiet=False)
    errors = (
        scoring.errors_in_db(got, expected, scale, limits.within_db)
        if scale
        else scoring.errors_in_percent(got, expected)
    )
    return not limits.missed(statistics([errors.values[errors.scored]]))
