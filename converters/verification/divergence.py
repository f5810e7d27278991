"""Finds the first stage at which a model leaves the reference."""

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.driver import stage_results
from tflite_mel.runtime.model import Model

from . import scoring
from .stage_tensors import OpenSession, StageTensor, stage_tensors
from .tolerances import Tolerances, tolerances_for
from .trials import Trial, statistics

#: Errors grow from stage to stage. The cause is the first stage over the limit that has this share of the largest.
_SHARE_OF_WORST = 0.1


def first_divergence(model: Model, trial: Trial, limits: Tolerances, open_session: OpenSession) -> str | None:
    """Returns the stage's key, or the keys of several that are computed together, or None if it cannot tell."""
    try:
        tensors = stage_tensors(model, trial.clip if trial.waveform is None else trial.waveform, open_session)
    except (MelError, LookupError, ValueError):
        return None
    graph, names, excesses, group = model.spec.graph, [], [], []
    stages = zip(graph.inputs, graph.signals[1:], tensors, stage_results(trial.clip, model.spec), strict=True)
    for before, after, candidates, expected in stages:
        group.append(before.origin.key)
        if candidates:
            names.append(_as_one(group))
            excesses.append(min(_excess(tensor, expected, after, model, limits) for tensor in candidates))
            group = []
    # What is left is done in one piece with the rounding to the output's type.
    if group or model.outputs[0].scale:
        names.append(_as_one(["the output's quantization"] * bool(model.outputs[0].scale) + group))
        excesses.append(_times_the_limit(trial.errors, limits) if trial.errors else np.inf)
    least = max(_SHARE_OF_WORST * max(excesses), min(1.0, max(excesses)))
    return next(name for name, excess in zip(names, excesses, strict=True) if excess >= least)


def _as_one(keys: list[str]) -> str:
    *others, last = keys
    return f"{last} (computed together with {', '.join(others)})" if others else last


def _excess(tensor: StageTensor, expected: np.ndarray, signal: Signal, model: Model, limits: Tolerances) -> float:
    """Returns the error, as a multiple of what this kind of model is allowed."""
    expected = expected if tensor.bins is None else expected[:, tensor.bins]
    got = tensor.values.ravel()[: expected.size]
    if got.size < expected.size or not np.isfinite(got).all():
        return np.inf
    got, expected = (x.reshape(-1, expected.shape[-1]) for x in (got, expected))
    unit: scoring.Unit = "dB" if signal.scale and signal.content != "the output" else "%"
    tolerances = limits if unit == limits.unit else tolerances_for(model.options, unit, None)
    if signal.scale and unit == "dB":
        return _times_the_limit(scoring.errors_in_db(got, expected, signal.scale, tolerances.within_db), tolerances)
    return _times_the_limit(scoring.errors_in_percent(got, expected), tolerances)


def _times_the_limit(errors: scoring.Errors, tolerances: Tolerances) -> float:
    return tolerances.times_the_limit(statistics([errors.values[errors.scored]]))
