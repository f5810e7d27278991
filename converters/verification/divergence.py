"""Finds the first stage at which a model leaves the reference.

The model is built again from its Spec, which tells the tensor that holds each stage's result. Those tensors are then
read from the file itself, on the runtime that failed.
"""

from collections.abc import Callable, Sequence

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.driver import stage_results
from tflite_mel.runtime.extractor import Extractor
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import Session

from ..tflite import building, packing
from ..tflite.program import Probe
from . import scoring
from .tolerances import Tolerances, tolerances_for
from .trials import Trial, statistics

#: Errors grow from stage to stage. The cause is the first stage over the limit that has this share of the largest.
_SHARE_OF_WORST = 0.1


def first_divergence(
    model: Model, trial: Trial, limits: Tolerances, open_session: Callable[[bytes], Session]
) -> str | None:
    """The stage's key in the Spec, or the keys of several that the model computes together. None if it cannot tell."""
    try:
        results = _stage_results_of(model, trial.clip, open_session)
    except (MelError, LookupError, ValueError):
        return None
    graph, names, excesses, group = model.spec.graph, [], [], []
    stages = zip(graph.inputs, graph.signals[1:], results, stage_results(trial.clip, model.spec), strict=True)
    for before, after, result, expected in stages:
        group.append(before.origin.key)
        if result is not None:
            names.append(_as_one(group))
            excesses.append(_excess(*result, expected, after, model, limits))
            group = []
    # What is left is done in one piece with the rounding to the output's type.
    if group or model.outputs[0].scale:
        names.append(_as_one([*group, *["the output's quantization"] * bool(model.outputs[0].scale)]))
        excesses.append(_times_the_limit(trial.errors, limits) if trial.errors else np.inf)
    least = max(_SHARE_OF_WORST * max(excesses), min(1.0, max(excesses)))
    return next(name for name, excess in zip(names, excesses, strict=True) if excess >= least)


def _as_one(keys: list[str]) -> str:
    *others, last = keys
    return f"{last} (computed together with {', '.join(others)})" if others else last


def _excess(
    got: np.ndarray, bins: np.ndarray | None, expected: np.ndarray, signal: Signal, model: Model, limits: Tolerances
) -> float:
    """The error, as a multiple of what this kind of model is allowed."""
    expected = expected if bins is None else expected[:, bins]
    got = got.ravel()[: expected.size]
    if got.size < expected.size or not np.isfinite(got).all():
        return np.inf
    got, expected = (x.reshape(-1, expected.shape[-1]) for x in (got, expected))
    unit: scoring.Unit = "dB" if signal.scale and signal.content != "the output" else "%"
    tolerances = limits if unit == limits.unit else tolerances_for(model.options, unit, None)
    if signal.scale and unit == "dB":
        return _times_the_limit(scoring.errors_in_db(got, expected, signal.scale, tolerances.within_db), tolerances)
    return _times_the_limit(scoring.errors_in_percent(got, expected), tolerances)


def _times_the_limit(errors: scoring.Errors, tolerances: Tolerances) -> float:
    found = statistics([errors.values[errors.scored]])
    return max(error / limit for name, error in found.items() if (limit := getattr(tolerances, name)))


class _Recorder:
    """Runs a model that has extra outputs, and keeps those."""

    def __init__(self, session: Session, own_outputs: int) -> None:
        self._session, self._own_outputs = session, own_outputs
        self.calls: list[list[np.ndarray]] = []

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        self.calls.append(self._session.run(inputs))
        return self.calls[-1][: self._own_outputs]


def _stage_results_of(
    model: Model, clip: np.ndarray, open_session: Callable[[bytes], Session]
) -> list[tuple[np.ndarray, np.ndarray | None] | None]:
    """For each stage that has a tensor, its values in the model, and which bins they are."""
    program = building.program_for(model.spec, model.options)
    lowered = building.lower(program, model.outputs[0] if model.outputs[0].scale else None)
    file = packing.unpack(model.content)
    graph, rebuilt = file.subgraphs[0], lowered.model.subgraphs[0]
    if [list(op.inputs) for op in graph.operators] != [list(op.inputs) for op in rebuilt.operators]:
        raise MelError("Another release made this model.")
    probes = [p if p and all(x.index in lowered.indices for x in p.tensors) else None for p in lowered.probes]
    wanted = [lowered.indices[x.index] for probe in probes if probe for x in probe.tensors]
    outputs = graph.outputs = list(dict.fromkeys([*map(int, graph.outputs), *wanted]))
    file.signatureDefs = None
    recorder = _Recorder(open_session(packing.serialize(file)), len(model.outputs))
    if model.options.stream:
        Extractor._on_session(model, recorder)(model.inputs[0].within_range(clip))
    else:
        recorder.run([model.inputs[0].quantize(np.tile(clip, (model.options.batch, 1)))])

    def read(probe: Probe, delay: int) -> tuple[np.ndarray, np.ndarray | None]:
        product = np.ones(1)
        for x in probe.tensors:
            position, info = outputs.index(lowered.indices[x.index]), TensorInfo("", (), "", x.scale, x.zero_point)
            shape = [-1 if size is None else size for size in x.shape]
            product = product * np.concatenate([info.dequantize(c[position]).reshape(shape)[0] for c in recorder.calls])
        return (product * probe.factor + probe.shift)[delay:], probe.bins

    delays = (delay for _, delay in program.stage_results())
    return [read(probe, delay) if probe else None for probe, delay in zip(probes, delays, strict=True)]
