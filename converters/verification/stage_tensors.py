"""Reads each stage's result out of a model, on the runtime that it failed on."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tflite_mel.errors import ClippedFeatures
from tflite_mel.runtime.extractor import Extractor
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import Session

from ..tflite import back_end, operators, serializer
from ..tflite.program import Lowered, Probe, Program

OpenSession = Callable[[bytes], Session]


@dataclass(frozen=True)
class StageTensor:
    """Values that a model holds for one clip, with time first."""

    values: np.ndarray
    #: For a spectrum in the DFT's own order, the bin in each column.
    bins: np.ndarray | None = None


def stage_tensors(model: Model, clip: np.ndarray, open_session: OpenSession) -> list[list[StageTensor]]:
    """Returns for each stage the tensors that may hold its result. A stage that a later one took in has none."""
    # Building the model again from its Spec tells where each result is, if that gives the same graph.
    program = back_end.program_for(model.spec, model.options, model.outputs[0] if model.outputs[0].scale else None)
    lowered = back_end.lower(program)
    graphs = serializer.unpack(model.content).subgraphs[0], lowered.model.subgraphs[0]
    ours, rebuilt = (
        ([list(op.inputs) for op in graph.operators], [list(x.shape) for x in graph.tensors]) for graph in graphs
    )
    if ours == rebuilt:
        return _where_they_were_put(model, clip, open_session, program, lowered)
    return _by_width(model, clip, open_session)


def _where_they_were_put(
    model: Model, clip: np.ndarray, open_session: OpenSession, program: Program, lowered: Lowered
) -> list[list[StageTensor]]:
    probes = [p if p and all(x.index in lowered.indices for x in p.tensors) else None for p in lowered.probes]
    wanted = [lowered.indices[x.index] for probe in probes if probe for x in probe.tensors]
    calls = _recorded(model, clip, open_session, wanted)

    def read(probe: Probe, delay: int) -> StageTensor:
        product = np.ones(1)
        for x in probe.tensors:
            info, shape = TensorInfo("", (), "", x.scale, x.zero_point), [size or -1 for size in x.shape]
            parts = [info.dequantize(values).reshape(shape)[0] for values in calls[lowered.indices[x.index]]]
            product = product * np.concatenate(parts)
        return StageTensor((product * probe.factor + probe.shift)[delay:], probe.bins)

    delays = program.graph.state.delays[1:] if program.graph.state else [0] * len(probes)
    return [[read(probe, delay)] if probe else [] for probe, delay in zip(probes, delays, strict=True)]


def _by_width(model: Model, clip: np.ndarray, open_session: OpenSession) -> list[list[StageTensor]]:
    """Finds tensors by their width, in a graph that another release built. That works from the bands on, in float."""
    graph, batch = serializer.unpack(model.content).subgraphs[0], model.options.batch
    widths = [signal.bands if signal.content == "bands" else None for signal in model.spec.graph.signals[1:]]
    results = {int(op.outputs[0]): graph.tensors[op.outputs[0]] for op in graph.operators}
    floats = {index: x for index, x in results.items() if operators.type_name(x) == "float32" and len(x.shape) > 1}
    wanted = {index: int(x.shape[-1]) for index, x in floats.items() if x.shape[-1] in widths}
    calls = _recorded(model, clip, open_session, list(wanted))
    delay = model.stream_layout.warm_up_frames if model.stream_layout else 0

    def read(index: int, width: int) -> StageTensor:
        parts = [values.reshape(-1, width)[: values.size // width // batch] for values in calls[index]]
        return StageTensor(np.concatenate(parts)[delay:])

    return [[read(index, own) for index, own in wanted.items() if own == width] for width in widths]


def _recorded(
    model: Model, clip: np.ndarray, open_session: OpenSession, tensors: list[int]
) -> dict[int, Sequence[np.ndarray]]:
    """Returns the values of each of these tensors in each call that the clip takes."""
    file = serializer.unpack(model.content)
    graph = file.subgraphs[0]
    graph.outputs, file.signatureDefs = list(dict.fromkeys([*map(int, graph.outputs), *tensors])), None
    recorder = _Recorder(open_session(serializer.serialize(file)), len(model.outputs))
    if model.options.stream:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ClippedFeatures)
            Extractor._on_session(model, recorder)(model.inputs[0].within_range(clip))
    else:
        recorder.run([model.inputs[0].quantize(np.stack([clip] * model.options.batch))])
    return dict(zip(graph.outputs, zip(*recorder.calls, strict=True), strict=True))


class _Recorder:
    """Runs a model that has extra outputs, and keeps those."""

    def __init__(self, session: Session, own_outputs: int) -> None:
        self._session, self._own_outputs = session, own_outputs
        self.calls: list[list[np.ndarray]] = []

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        self.calls.append(self._session.run(inputs))
        return self.calls[-1][: self._own_outputs]
