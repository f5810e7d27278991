"""The IR as an integer graph. An op with no form for its inputs, here or in forms.py, is refused."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tflite_mel.ir import ops, stream_ops
from tflite_mel.ir.node import Node, Origin, in_order
from tflite_mel.lowering import slicing
from tflite_mel.passes import BackEnd
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.stages.pcen import Pcen

from .. import io_quantization
from ..builder import Tensor
from ..program import Lowered, Probe, Program
from . import counts, functions, linear, normalising, pcen, stream_state
from .forms import FORMS
from .int16_builder import Int16Builder
from .linear_bins import linear_bins
from .log_bands import log_of_bands
from .values import Counts, Exponential, Features, Frames, LinearBands, Logs, OfVariance, Reciprocals, Samples


def check_stream(program: Program) -> None:
    """Refuses, before any slow work, a stream whose edges have no integer form."""
    if not (stream := program.graph.state):
        return
    # PCEN counts a stream's calls in its own way, so no later stage can share its count.
    whole = _stages_in_one_piece(program)
    if any(len(stream_state.kept_by(program.graph, origin)) > 1 for origin in whole):
        for node in program.graph.nodes:
            if isinstance(node.op, stream_ops.Positions) and node.origin not in whole:
                raise BACK_END.refusal(f"{node.origin.title} beside PCEN in a stream")
    stream_state.check_counts(program)
    if stream.layout.extrapolates:
        raise BACK_END.refusal("waveform.preemphasis_start")
    if stream.layout.preemphasis and program.spec.graph.timing.steps.pad_mode != "zeros":
        raise BACK_END.refusal("waveform.preemphasis with mirrored edges in a stream")


def _stages_in_one_piece(program: Program) -> dict[Origin, int]:
    """Returns the index of each PCEN stage. Its ops would each need over 16 bits, so they are written together."""
    stages = enumerate(program.spec.stages)
    return {program.graph.inputs[index].origin: index for index, stage in stages if isinstance(stage, Pcen)}


def lower(program: Program, waveform: TensorInfo, features: TensorInfo) -> Lowered:
    """Writes the program with no float tensor."""
    graph, lowering = program.graph, _Lowering(program, waveform, features)
    for node in graph.nodes:
        lowering.write(node)
    g, last = lowering.g, lowering.as_values(lowering.values[graph.output.node], graph.output.node)
    if not isinstance(last, Logs | Features):
        is_linear = isinstance(last, LinearBands)
        raise BACK_END.refusal("linear features, without 'log' or 'db'" if is_linear else "frames with no spectrum")
    outputs = [lowering.as_features(last).x]
    if graph.state:
        rests = [lowering.values[part].rest for part in graph.state.parts if stream_state.has_two_words(part)]
        parts = [lowering.values[part].x for part in graph.state.parts] + rests + lowering.extra_state
        outputs.append(g.concat([*map(lowering.for_state, parts)]))
    indices = g.finish(*outputs)
    if features.dtype != g.dtype:
        io_quantization.quantize_output(g.model, features)
    return Lowered(g.model, [_probe(lowering.values.get(result.node)) for result in graph.signals[1:]], indices)


def _probe(value: Any) -> Probe | None:
    is_written = isinstance(value, Logs) and value.matrix is None and value.steps is None
    return Probe([value.x], value.factor, value.shift) if is_written else None


class _Lowering:
    """Writes nodes in order. Each form returns None for a use of its op that it cannot write."""

    def __init__(self, program: Program, waveform: TensorInfo, features: TensorInfo) -> None:
        assert waveform.scale
        self._program, self._features, self._batch = program, features, program.options.batch
        self.g = Int16Builder()
        self.values: dict[Node, Any] = {}
        self._waveform = self.g.input(
            [self._batch, program.samples, *program.input_format.sample_shape], waveform.scale
        )
        self._in_one_piece = _stages_in_one_piece(program)
        self._begun: set[Origin] = set()
        #: PCEN's own parts of the next state.
        self.extra_state: list[Tensor] = []
        self._state = None
        #: The node that is being written.
        self._node = program.graph.output.node
        #: For each part of the state that holds samples in two words, by its offset: the offset of the second word.
        self._rest_offsets: dict[int, int] = {}
        #: PCEN's parts of the state lie from here on.
        self._extra_offset = 0
        if stream := program.graph.state:
            self._rest_offsets, self._extra_offset = stream_state.rest_offsets(stream)
            # Each PCEN has a remainder for each band, and a count of calls if an earlier stage has the IR's.
            extra = sum(
                program.graph.inputs[index].bands + 2 - len(stream_state.kept_by(program.graph, origin))
                for origin, index in self._in_one_piece.items()
            )
            self._state = self.g.input([self._batch, self._extra_offset + extra], waveform.scale)

    def write(self, node: Node) -> None:
        if node.origin in self._in_one_piece:
            # The stage's input is complete once an op of the stage reads it.
            if any(source.origin != node.origin for source in node.inputs) and node.origin not in self._begun:
                self._begun.add(node.origin)
                self._pcen(self._in_one_piece[node.origin])
            return
        self.values[node] = self._formed(node)
        # An op for one of a stage's keys, such as an offset inside the root, is not the end of the linear part.
        if self.values[node] is None and "." not in node.origin.key:
            self.values |= {source: self.as_values(self.values[source], source) for source in node.inputs}
            self.values[node] = self._formed(node)
        if self.values[node] is None:
            first = self.values[node.inputs[0]]
            is_of_bins = isinstance(first, LinearBands) and first.matrix is None
            where = " on a spectrum without 'mel' before it" if is_of_bins and "." not in node.origin.key else ""
            raise BACK_END.refusal(node.origin.title + where)

    def _formed(self, node: Node) -> Any:
        inputs = [self.values[source] for source in node.inputs]
        kinds = [*map(type, inputs)]
        # A join takes any number of inputs of one kind.
        key = (type(node.op), *(dict.fromkeys(kinds) if isinstance(node.op, ops.Concat) else kinds))
        if key in FORMS:
            return FORMS[key](self.g, node.op, *inputs)
        self._node = node
        return _FORMS[key](self, node.op, *inputs) if key in _FORMS else None

    def _after(self, node: Node) -> list[Node]:
        return [each for each in in_order(self._program.graph.output.node) if node in in_order(*each.inputs)]

    # Samples and frames

    def input(self, op: ops.Input) -> Samples:
        return Samples(self._waveform)

    def frames(self, op: ops.Frame, samples: Samples) -> Frames | None:
        def rows(x: Tensor) -> Tensor:
            return slicing.split_frames(self.g, x, op.framing).reshape(-1, op.framing.length)

        if op.is_centred:
            return None
        frames = rows(samples.x)
        previous = rows(self.g.pad_time(samples.x, 1, 0)[:, :-1]) if samples.preemphasis else None
        graph = self._program.spec.graph
        plain = Frames(frames, previous, samples.preemphasis, self._batch, graph.sample_rate, not graph.output.scale)
        return replace(plain, window=samples.gain, rest=samples.rest and rows(samples.rest))

    def emphasize(self, op: ops.FramePreemphasis, frames: Frames) -> Frames:
        if frames.preemphasis:
            raise BACK_END.refusal("waveform.preemphasis with frames.preemphasis or frames.remove_mean")
        return replace(frames, emphasis=op)

    def spectrum(self, op: ops.PowerSpectrum, frames: Frames) -> LinearBands:
        frames = self.emphasize(op.emphasis, frames) if op.emphasis else frames
        return LinearBands(replace(frames, window=frames.window * op.window), op.n_fft)

    def log(self, op: ops.Log, bands: LinearBands) -> Logs:
        # Where the strongest value is subtracted, its error goes into every other.
        used = [node.op for node in self._program.spec.graph.nodes]
        is_finer, has_mean = ops.Combine("subtract") in used, any(op in used for op in normalising.MEANS)
        if has_mean and (faint := self._faint_of(op, bands)):
            # A mean takes the noise away, and leaves the error of the cheap curve near the offset.
            x = functions.softplus(self.g, self.g.add_constant(faint, -normalising.FAINTEST, faint.top))
            return Logs(x, math.log(op.offset), spread=1)
        return replace(log_of_bands(self.g, bands, op, is_finer=is_finer), spread=1)

    def as_values(self, value: Any, node: Node) -> Any:
        """Writes out linear bands or PCEN, at the scale that the ops after `node` need. Other values stay."""
        if not isinstance(value, LinearBands | Exponential):
            return value
        changes = [each.op for each in self._after(node) if not _keeps_values(each.op)]
        factors = [float(op.factor) for op in changes if isinstance(op, ops.Affine) and np.ndim(op.factor) == 0]
        # On the output's own steps they are rounded only once.
        top = self._output_top / abs(float(np.prod(factors))) if len(factors) == len(changes) else value.bound
        if isinstance(value, LinearBands) and value.matrix is None and not value.peak:
            return Logs(linear_bins(self.g, value, top), 0.0)
        if isinstance(value, LinearBands):
            logs = log_of_bands(self.g, value, ops.Log(floor=top / self.g.full / 8))
            value = Exponential(logs.x, float(logs.shift), top)
        return Logs(functions.exp(self.g, value.x, value.shift, top), 0.0)

    def _pcen(self, index: int) -> None:
        """Writes a PCEN stage's result, and its parts of a stream's next state."""
        program, stage = self._program, self._program.spec.stages[index]
        assert isinstance(stage, Pcen)
        source, result = (signal.node for signal in program.graph.signals[index : index + 2])
        carried, delay, parts = None, 0, []
        if stream := program.graph.state:
            delay = stream.delays[index]
            level, *own_count = stream_state.kept_by(program.graph, result.origin)
            remainder = replace(level, offset=self._extra_offset + sum(x.shape[-1] for x in self.extra_state))
            [calls] = own_count or [replace(level, offset=remainder.offset + level.step_shape[0], step_shape=())]
            carried = pcen.Carried(
                *(slicing.part_of_state(self.g, self._state, op) for op in (level, remainder, calls))
            )
            parts = [part for part in stream.parts if part.origin == result.origin]
        if not isinstance(bands := self.values[source], LinearBands):
            raise BACK_END.refusal(f"{stage.title} of anything but a spectrum or its bands")
        logs = log_of_bands(self.g, bands, ops.Log(floor=pcen.floor_for(stage)))
        self.values[result], carried = pcen.pcen(self.g, stage, logs, bands.bound, carried, delay)
        if carried:
            kept = carried.level, carried.calls
            self.values |= dict(zip(parts, map(Samples, kept), strict=False))
            self.extra_state += [carried.remainder, *kept[len(parts) :]]

    def combine(self, op: ops.Combine, a: Logs, b: Logs | Reciprocals) -> Logs | None:
        if share := normalising.Share.found_at(self._node):
            return normalising.by_range(self.g, self.values[share.x], share, self._faint(share.x))
        whole, part = self._node.inputs
        is_among = normalising.summed_up(part) is whole
        return linear.combined(self.g, op.operator, a, b, is_among=is_among) if isinstance(b, Logs) else None

    def by_variance(self, op: ops.Combine, logs: Logs, divisor: OfVariance) -> Logs | None:
        faint = self._faint(normalising.uncentred(self._node.inputs[0], over_bands=divisor.over_bands))
        return normalising.by_variance(self.g, logs, divisor, faint) if op.operator == "divide" else None

    def _faint(self, node: Node | None) -> Tensor | None:
        return self._faint_of(node.op, self.values[node.inputs[0]]) if node and isinstance(node.op, ops.Log) else None

    def _faint_of(self, op: ops.Log, bands: LinearBands) -> Tensor | None:
        """For a logarithm with an offset, returns one that goes on far under that offset."""
        if not op.offset or (op.floor or 0) > op.offset:
            return None
        return log_of_bands(self.g, bands, ops.Log(floor=op.offset * math.exp(-normalising.FAINTEST)), is_finer=True).x

    # The output

    @property
    def _output_limits(self) -> np.ndarray:
        kind = np.iinfo(self._features.dtype)
        return self._features.dequantize(np.array([kind.min, kind.max]))

    @property
    def _output_top(self) -> float:
        """An int8 output of an int16 graph is requantized afterwards."""
        if self._features.dtype != self.g.dtype:
            return float(abs(self._output_limits).max())
        return (self._features.scale or 0) * self.g.full

    def as_features(self, value: Logs | Features) -> Features:
        if isinstance(value, Features):
            return value
        return Features(linear.applied(self.g, value, self._output_limits, self._output_top))

    def patches(self, op: ops.Frame, logs: Logs) -> Features | Logs | None:
        later = self._after(self._node)
        if not all(isinstance(node.op, ops.Flatten | ops.Arrange) for node in later):
            return linear.stacked(self.g, logs, op.framing) if isinstance(later[0].op, ops.Flatten) else None
        return Features(slicing.split_steps(self.g, self.as_features(logs).x, op.framing))

    def arrange(self, op: ops.Arrange, value: Logs | Features) -> Features:
        return Features(slicing.arrange(self.g, self.as_features(value).x, op.layout))

    # A stream's state. It has the waveform's scale, and holds any other signal's integers as they are.

    def state(self, op: stream_ops.State) -> Samples | Counts:
        x, node = slicing.part_of_state(self.g, self._state, op), self._node
        if any(node in stream_state.counts_among_inputs(user) for user in self._after(node)):
            return Counts(self.g.relabelled(x, 1.0))
        if op.offset not in self._rest_offsets:
            return Samples(x)
        return Samples(
            x, rest=slicing.part_of_state(self.g, self._state, replace(op, offset=self._rest_offsets[op.offset]))
        )

    def positions(self, op: stream_ops.Positions) -> Counts:
        return counts.positions(self.g, self._batch, op.steps)

    def for_state(self, x: Tensor) -> Tensor:
        return self.g.relabelled(x, self._waveform.scale).reshape(self._batch, -1)


def _keeps_values(op: ops.Op) -> bool:
    """Returns whether the op leaves every value that it passes on as it is."""
    return op.only_moves or isinstance(op, ops.PadOrTrim)


#: The forms that need the program.
_FORMS: dict[tuple[type, ...], Callable[..., Any]] = {
    (ops.Input,): _Lowering.input,
    (ops.Frame, Samples): _Lowering.frames,
    (ops.FramePreemphasis, Frames): _Lowering.emphasize,
    (ops.PowerSpectrum, Frames): _Lowering.spectrum,
    (ops.Log, LinearBands): _Lowering.log,
    (ops.Combine, Logs, Logs): _Lowering.combine,
    (ops.Combine, Logs, Reciprocals): _Lowering.combine,
    (ops.Combine, Logs, OfVariance): _Lowering.by_variance,
    (ops.Frame, Logs): _Lowering.patches,
    (ops.Arrange, Logs): _Lowering.arrange,
    (ops.Arrange, Features): _Lowering.arrange,
    (stream_ops.State,): _Lowering.state,
    (stream_ops.Positions,): _Lowering.positions,
}
BACK_END = BackEnd(
    "integer",
    # Smoothing is written with the rest of PCEN, which alone has it.
    {ops.Smooth, ops.Decay, *(op for op, *_ in (*FORMS, *_FORMS))},
    "The nearest mode is a float core with integers at both ends: "
    "--precision float32 --input-type int16 --output-type int16",
)
