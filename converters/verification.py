"""Holds a serialized model to the full-TensorFlow reference."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tflite_mel import samples, signals
from tflite_mel.audio import load_audio
from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike, refuse_overwriting, write_bytes
from tflite_mel.graph.reference import reference_features
from tflite_mel.runtime.extractor import Extractor
from tflite_mel.runtime.isolated import IsolatedSession
from tflite_mel.runtime.model import Model, ModelSource
from tflite_mel.runtime.sessions import Runtime, default_runtime, open_session
from tflite_mel.runtime.support import check_runs_on
from tflite_mel.spec import geometry

from . import scoring
from .diagnosis import Comparison
from .hard_sounds import hard_sounds
from .matching.progress import Progress
from .page import Findings, html_page
from .report import Report
from .terms import Terms, check_tolerance, terms_for
from .trials import Trial, statistics

#: A model with no fixed length is tried on clips up to this long, which bounds the reference's memory.
_LONGEST_CLIP = 1 << 19


def verify(
    model: ModelSource,
    audio: Any = None,
    *,
    runtime: Runtime | None = None,
    tolerance: float | None = None,
    python: PathLike | None = None,
    against: Any = None,
    report: PathLike | None = None,
    time_limit: float | None = None,
) -> Report:
    """Runs the model on an interpreter and its Spec on full TensorFlow, and compares the two.

    `audio` is a list of arrays or paths, and by default a set of built-in signals. `tolerance` replaces the
    limit that the model was converted with. `python` runs the model under another Python, such as that of
    an environment with tflite-runtime.

    `against` takes the reference's place: other code's features of one clip, as an array or a file. Where they
    differ, the result's `causes` say why. The search for them ends after `time_limit` seconds, or at
    Ctrl-C. `report` is an HTML file to write.
    """
    if report is not None:
        _check_page_path(report, [model, against, *(audio if isinstance(audio, list | tuple) else [audio])])
    model, progress = Model.load(model), Progress(time_limit)
    if model.labels:
        raise MelError(f"{model.name} has a classifier, which join checked. Verify its front end instead.")
    terms, extractor = model_terms(model, tolerance), _extractor(model, runtime, python)
    comparison = None if against is None else Comparison(model, extractor, audio, against, terms)
    trials = [comparison.trial] if comparison else run_trials(model, extractor, audio, terms)
    findings = Findings(geometry.feature_bands(model.spec))
    result = summarize(findings.watching(trials) if report else trials, terms, runtime)
    if comparison:
        result = replace(result, against=comparison.given.name, allowance=comparison.allowance)
    if comparison and not result.passed:
        from .diagnosis.causes import diagnose  # Only this needs SciPy, which is slow to load.

        result = replace(result, **vars(diagnose(comparison, progress)))
    if report:
        write_bytes(report, html_page(model, result, findings))
    return result


def measure_hard_sounds(model: Model) -> dict[str, tuple[float, float]]:
    """The mean and p99 error on each."""
    terms, extractor = replace(model_terms(model, None), gains_db=(0,)), Extractor(model)
    sounds = hard_sounds(model.timing.sample_rate, _test_length(model))
    reports = {name: summarize(run_trials(model, extractor, [sound], terms), terms) for name, sound in sounds.items()}
    return {name: (report.mean_error, report.p99_error) for name, report in reports.items()}


def _test_length(model: Model) -> int:
    return model.options.samples or max(model.timing.sample_rate, 2 * model.timing.min_samples)


def _check_page_path(path: PathLike, inputs: list[Any]) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise MelError(f"The report is a web page, so end its name in .html, and not as {path}.")
    refuse_overwriting([path], [source for source in inputs if isinstance(source, str | os.PathLike)])


def model_terms(model: Model, tolerance: float | None) -> Terms:
    check_tolerance(tolerance)
    return terms_for(model.options, scoring.unit_of(model.spec), tolerance or model.options.tolerance)


def _extractor(model: Model, runtime: Runtime | None, python: PathLike | None) -> Extractor:
    check_runs_on(model, runtime)
    # Micro and GPU drivers abort on what they cannot run, as any interpreter may on a damaged file.
    is_safe = model.is_intact and not python and runtime in (None, "litert", "tflite-runtime")
    session = open_session(model.content, runtime) if is_safe else IsolatedSession(model.content, runtime, python)
    return Extractor._on_session(model, session)


def run_trials(model: Model, extractor: Extractor, audio: Any, terms: Terms) -> Iterator[Trial]:
    batch = 1 if model.options.stream else model.options.batch
    for group in _groups(_clips(model, audio), batch):
        for gain_db in terms.gains_db:
            clips = [clip * np.float32(10 ** (gain_db / 20)) for _, clip in group]
            results = extractor.batch(clips) if batch > 1 else [extractor(clips[0])]
            for (name, _), clip, got in zip(group, clips, results, strict=True):
                yield _trial(model, name, gain_db, clip, got, terms)


def _trial(model: Model, name: str, gain_db: int, clip: np.ndarray, got: np.ndarray, terms: Terms) -> Trial:
    spec, waveform, output = model.spec, model.inputs[0], model.outputs[0]
    # The reference gets the samples as the input rounds them, but not as it clips them: that loss is the model's.
    is_clipped = abs(clip) > (waveform.full_scale or math.inf)
    fed = np.where(is_clipped, clip, waveform.rounded(clip))
    expected = reference_features(fed, spec)
    if got.shape != expected.shape:
        return Trial(name, gain_db, got, expected, fault=f"{name} has shape {got.shape}, not {expected.shape}")
    if not np.isfinite(got).all():
        return Trial(name, gain_db, got, expected, fault=f"{name} gives NaN or infinity")
    clipped = abs(output.rounded(expected) - expected) > (output.scale or 0)
    if is_clipped.any():
        clipped |= ~np.isclose(reference_features(waveform.rounded(clip), spec), expected, rtol=1e-9, atol=0)
    errors = scoring.compare(got, expected, spec, clip=fed, within_db=terms.within_db)
    trial = Trial(name, gain_db, got, expected, errors, clipped=geometry.as_table(clipped, spec))
    if is_clipped.any():
        limit = f"the model's input holds up to {waveform.full_scale:.3g}"
        return replace(trial, note=f"{name} peaks at {abs(clip).max():.3g} and is clipped, since {limit}")
    return trial


def summarize(trials: Iterable[Trial], terms: Terms, runtime: Runtime | None = None) -> Report:
    by_gain: dict[int, list[np.ndarray]] = {}
    failures, clips, left_out, left_out_max, clipped, worst = [], 0, 0, 0.0, 0, (0.0, "")
    notes: list[str] = []
    excess = None
    for trial in trials:
        clips += trial.gain_db == 0
        if trial.fault:
            failures.append(trial.fault)
        if trial.errors is None:
            worst = (math.inf, trial.name)
            continue
        values, scored = trial.errors.values, trial.errors.scored
        by_gain.setdefault(trial.gain_db, []).append(values[scored].astype(np.float32))
        left_out += int((~scored).sum())
        left_out_max = max(left_out_max, values[~scored].max(initial=0))
        clipped += 0 if trial.clipped is None else int((trial.clipped & scored).sum())
        notes += filter(None, [trial.note])
        if trial.excess is not None:
            excess = statistics([trial.excess[scored]])
        worst = max(worst, (values[scored].max(), trial.name))
    pooled = [np.concatenate(errors) for errors in by_gain.values()]
    cells = sum(map(len, pooled))
    found = statistics(pooled) | {"max": float(worst[0])}
    failures = failures[:3] or terms.missed(found, excess)
    return Report(
        passed=not failures,
        terms=terms,
        runtime=runtime or default_runtime(),
        clips=clips,
        cells=cells,
        mean_error=found["mean"],
        p99_error=found["p99"],
        max_error=found["max"],
        worst_clip=worst[1],
        cells_left_out=left_out,
        left_out_max_error=float(left_out_max),
        clipped_share=clipped / max(cells, 1),
        failures=tuple(failures),
        notes=tuple(dict.fromkeys(notes))[:3],
    )


Clip = tuple[str, np.ndarray]


def _groups(clips: Iterable[Clip], size: int) -> Iterator[list[Clip]]:
    """Batches of clips of one length."""
    group: list[Clip] = []
    for clip in clips:
        if len(group) == size or (group and len(clip[1]) != len(group[0][1])):
            yield group
            group = []
        group.append(clip)
    yield group


def _clips(model: Model, audio: Any) -> Iterator[Clip]:
    """The recordings, cut or padded to lengths that the model takes."""
    fixed, timing = model.options.samples, model.timing
    length = fixed or max(_LONGEST_CLIP, 2 * timing.min_samples)
    for name, recording in _recordings(model, audio):
        try:
            timing.check_length(len(recording))
        except MelError as error:
            raise MelError(f"{name}: {error}") from None
        for index, clip in enumerate(samples.split_clips(recording, length)):
            if len(clip) >= timing.min_samples:
                where = f" at {index * length / timing.sample_rate:.3g} s" if index else ""
                yield name + where, samples.pad_to(clip, fixed or 0)


def _recordings(model: Model, audio: Any) -> Iterator[Clip]:
    if audio is None:
        yield from built_in_signals(model).items()
        return
    if isinstance(audio, str | os.PathLike) or getattr(audio, "ndim", None) == 1:
        audio = [audio]
    if not isinstance(audio, Iterable):
        raise MelError(f"audio must be a list of arrays or paths, not {type(audio).__name__}.")
    named = audio.items() if isinstance(audio, Mapping) else ((f"clip {n}", item) for n, item in enumerate(audio, 1))
    is_empty = True
    for name, item in named:
        is_empty = False
        if isinstance(item, str | os.PathLike):
            yield os.fspath(item), load_audio(item, sample_rate=model.timing.sample_rate)
        else:
            yield name, samples.checked_mono(item)
    if is_empty:
        raise MelError("There is no audio to verify on. Give some, or leave it out to use the built-in signals.")


def built_in_signals(model: Model) -> dict[str, np.ndarray]:
    rate, options, shortest = model.timing.sample_rate, model.options, model.timing.min_samples
    length = _test_length(model)
    if options.output_type == "int8":
        # Eight bits are only meant to hold audio like the calibration set's.
        return {
            "speech-like": signals.speech_like(rate, length)
            * np.float32((options.calibrated_peak or 1) / signals.SPEECH_PEAK)
        }
    chosen = signals.built_in(rate, length)
    if options.precision != "float32" and scoring.unit_of(model.spec) == "%":
        # MFCCs mix in bands far under the peak. In a tone or a click, fewer bits leave only their own noise there.
        chosen = {name: chosen[name] for name in ("speech-like", "noise", "silence")}
    if not options.samples:
        # Another length each, so that resizing is tried too.
        chosen = {name: signal[: max(shortest, length - 37 * n)] for n, (name, signal) in enumerate(chosen.items())}
        chosen["the shortest clip"] = chosen["noise"][
            : max(shortest, model.timing.steps.length, model.timing.steps.hop)
        ]
    return chosen
