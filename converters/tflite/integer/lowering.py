"""The IR as an integer graph. `_FORMS` lists each op with the inputs that it can take, and any other is refused."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.ir import ops, stream_ops
from tflite_mel.ir.node import Node, Origin, in_order
from tflite_mel.lowering import slicing
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.stages.pcen import Pcen

from .. import io_quantization
from ..builder import Tensor
from ..program import Lowered, Probe, Program
from . import functions, pcen
from .int16_builder import Int16Builder
from .linear_bins import linear_bins
from .log_bands import log_of_bands
from .values import Exponential, Features, Frames, LinearBands, Logs, Magnitudes, Peak, Samples

_MOVES = (ops.Arrange, ops.Flatten, ops.Frame, ops.Pad, ops.Fit, stream_ops.Append)
_FLOAT_CORE = "a float core with integers at both ends: --precision float32 --input-type int16 --output-type int16"


def check_supported(program: Program) -> None:
    """Refuses, before any slow work, an op that has no integer form at all."""
    known = {op for op, *_ in _FORMS}
    whole = _stages_in_one_piece(program)
    nodes = [node for node in in_order(program.features, *program.next_state) if node.origin not in whole]
    if missing := [node.origin.title for node in nodes if type(node.op) not in known]:
        raise _no_form(program, " or ".join(dict.fromkeys(missing)))
    if program.stream and program.stream.layout.extrapolates:
        raise _no_form(program, "waveform.preemphasis_start")
    if program.stream and program.stream.layout.preemphasis and program.graph.timing.steps.pad_mode != "zeros":
        raise _no_form(program, "waveform.preemphasis with mirrored edges in a stream")


def _stages_in_one_piece(program: Program) -> dict[Origin, int]:
    """The index of each PCEN stage. Its ops would each need more than 16 bits, so they are not written one by one."""
    stages = enumerate(program.spec.stages)
    return {program.graph.inputs[index].origin: index for index, stage in stages if isinstance(stage, Pcen)}


def _no_form(program: Program, what: str) -> MelError:
    return MelError(f"{program.options.precision} has no integer form of {what}. The nearest mode is {_FLOAT_CORE}")


def lower(program: Program, waveform: TensorInfo, features: TensorInfo) -> Lowered:
    """With no float tensor."""
    lowering = _Lowering(program, waveform, features)
    for node in in_order(program.features, *program.next_state):
        lowering.write(node)
    g, last = lowering.g, lowering.values[program.features]
    last = lowering.as_values(last, program.features)
    if not isinstance(last, Logs | Features):
        what = "linear features, without 'compression'" if isinstance(last, LinearBands) else "frames with no spectrum"
        raise _no_form(program, what)
    outputs = [lowering.as_features(last).x]
    if program.stream:
        parts = [lowering.values[part].x for part in program.next_state] + lowering.extra_state
        outputs.append(g.concat([*map(lowering.for_state, parts)]))
    indices = g.finish(*outputs)
    if features.dtype != g.dtype:
        io_quantization.quantize_output(g.model, features)
    return Lowered(g.model, [_probe(lowering.values.get(node)) for node, _ in program.stage_results()], indices)


def _probe(value: Any) -> Probe | None:
    is_written = isinstance(value, Logs) and value.matrix is None and value.steps is None
    return Probe([value.x], value.factor, value.shift) if is_written else None


class _Lowering:
    """A form gives None for a use of its op that it cannot write."""

    def __init__(self, program: Program, waveform: TensorInfo, features: TensorInfo) -> None:
        assert waveform.scale
        self._program, self._features, self._batch = program, features, program.options.batch
        self.g = Int16Builder()
        self.values: dict[Node | None, Any] = {}
        self._waveform = self.g.input([self._batch, program.samples], waveform.scale)
        self._in_one_piece = _stages_in_one_piece(program)
        self._begun: set[Origin] = set()
        #: The parts of the next state that come after the IR's own.
        self.extra_state: list[Tensor] = []
        self._state = None
        if program.stream:
            extra = sum(program.graph.inputs[index].bands for index in self._in_one_piece.values())
            self._state = self.g.input([self._batch, program.stream.state_size + extra], waveform.scale)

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
            raise _no_form(self._program, node.origin.title + where)

    def _formed(self, node: Node) -> Any:
        inputs = [self.values[source] for source in node.inputs]
        form = _FORMS.get((type(node.op), *map(type, inputs)))
        return form and form(self, node.op, *inputs)

    # Samples and frames

    def input(self, op: ops.Input) -> Samples:
        return Samples(self._waveform)

    def fit_samples(self, op: ops.Fit, samples: Samples) -> Samples | None:
        return (
            None if samples.preemphasis or op.padding != "value" else Samples(slicing.fit(self.g, samples.x, op.steps))
        )

    def preemphasis(self, op: ops.Preemphasis, samples: Samples) -> Samples | None:
        return None if op.extrapolates or samples.preemphasis else Samples(samples.x, op.coefficient)

    def magnitudes(self, op: ops.Apply, samples: Samples) -> Magnitudes | None:
        return Magnitudes(samples.x) if op.function == "abs" and not samples.preemphasis else None

    def peak(self, op: ops.Reduce, of: Samples | Magnitudes) -> Peak | None:
        is_possible = op.function == "max" and not getattr(of, "preemphasis", 0)
        return Peak(of.x, isinstance(of, Samples)) if is_possible else None

    def power_of_peak(self, op: ops.Apply, peak: Peak) -> Peak | None:
        exponent = {"reciprocal_or_one": -1, "square": 2, "sqrt": 0.5}.get(op.function)
        return replace(peak, power=peak.power * exponent) if exponent else None

    def frames(self, op: ops.Frame, samples: Samples) -> Frames | None:
        def rows(x: Tensor) -> Tensor:
            return slicing.split_frames(self.g, x, op.framing).reshape(-1, op.framing.length)

        if op.is_centred:
            return None
        frames = rows(samples.x)
        previous = rows(self.g.pad_time(samples.x, 1, 0)[:, :-1]) if samples.preemphasis else None
        graph = self._program.graph
        return Frames(frames, previous, samples.preemphasis, self._batch, graph.sample_rate, not graph.output.scale)

    def emphasize(self, op: ops.Emphasize, frames: Frames) -> Frames:
        if frames.preemphasis:
            raise _no_form(self._program, "waveform.preemphasis with frames.preemphasis or frames.remove_mean")
        return replace(frames, emphasis=op)

    def window(self, op: ops.Affine, frames: Frames) -> Frames | None:
        return None if np.any(op.shift) else replace(frames, window=frames.window * op.factor)

    # Linear bands

    def spectrum(self, op: ops.PowerSpectrum, frames: Frames) -> LinearBands:
        return LinearBands(frames, op.n_fft)

    def magnitude(self, op: ops.Apply, bins: LinearBands) -> LinearBands | None:
        is_possible = op.function == "sqrt" and bins.power == 2 and bins.matrix is None and not bins.peak
        return replace(bins, power=1) if is_possible else None

    def filterbank(self, op: ops.Matrix, bins: LinearBands) -> LinearBands | None:
        return replace(bins, matrix=op.values()) if bins.matrix is None and op.values().min() >= 0 else None

    def divided_by_peak(self, op: ops.Gain, bands: LinearBands, peak: Peak) -> LinearBands | None:
        return replace(bands, peak=peak) if peak.power == -bands.power and not bands.peak else None

    def log(self, op: ops.Log, bands: LinearBands) -> Logs:
        # Where the strongest value is subtracted, its error goes into every other.
        is_finer = any(node.op == ops.Combine("subtract") for node in self._program.graph.nodes)
        return log_of_bands(self.g, bands, op, is_finer=is_finer)

    def amplified(self, op: ops.Gain, bands: LinearBands) -> LinearBands:
        window = bands.frames.window * op.factor ** (1 / bands.power)
        return replace(bands, frames=replace(bands.frames, window=window))

    def as_values(self, value: Any, node: Node) -> Any:
        """Linear bands or PCEN, at the scale that the ops after this node need. Anything else stays as it is."""
        if not isinstance(value, LinearBands | Exponential):
            return value
        later = [each for each in in_order(self._program.features) if node in in_order(*each.inputs)]
        changes = [each.op for each in later if not isinstance(each.op, _MOVES)]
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
        """Gives values to the stage's result, and to its parts of a stream's next state."""
        program, stage = self._program, self._program.spec.stages[index]
        assert isinstance(stage, Pcen)
        source, result = (signal.node for signal in program.graph.signals[index : index + 2])
        carried, delay, parts = None, 0, []
        if stream := program.stream:
            delay, source, result = (
                stream.chunks[source].delay,
                *(stream.chunks[x].signal.node for x in (source, result)),
            )
            kept = [x.op for x in in_order(result) if isinstance(x.op, stream_ops.State) and x.origin == result.origin]
            level, calls = sorted(kept, key=lambda op: op.offset)
            remainder = replace(level, offset=stream.state_size + sum(x.shape[-1] for x in self.extra_state))
            carried = pcen.Carried(*(self.state(op).x for op in (level, remainder, calls)))
            parts = [part for part in stream.next_state if part.origin == result.origin]
        if not isinstance(bands := self.values[source], LinearBands):
            raise _no_form(program, f"{stage.title} of anything but a spectrum or its bands")
        logs = log_of_bands(self.g, bands, ops.Log(floor=pcen.floor_for(stage)))
        self.values[result], carried = pcen.pcen(self.g, stage, logs, bands.bound, carried, delay)
        if carried:
            self.values |= dict(zip(parts, map(Samples, (carried.level, carried.calls)), strict=True))
            self.extra_state.append(carried.remainder)

    # Logarithms

    def affine(self, op: ops.Affine, logs: Logs) -> Logs:
        return logs.then(op.factor, op.shift)

    def matrix(self, op: ops.Matrix, logs: Logs) -> Logs | None:
        if logs.matrix is not None or logs.steps:
            return None
        matrix, ones = op.values(), np.ones(logs.x.shape[2])
        return Logs(logs.x, (ones * logs.shift) @ matrix, matrix=(ones * logs.factor)[:, None] * matrix)

    def fit(self, op: ops.Fit, logs: Logs) -> Logs | None:
        return None if logs.steps else replace(logs, steps=op.steps, padding=op.value)

    def strongest(self, op: ops.Reduce, logs: Logs) -> Logs | None:
        if op != ops.Reduce("max", over_bands=True) or not logs.is_plain:
            return None
        return replace(logs, x=self.g.row_max(logs.x.reshape(self._batch, -1)).reshape(-1, 1, 1))

    def combine(self, op: ops.Combine, a: Logs, b: Logs) -> Logs | None:
        g = self.g
        if not (a.is_plain and b.is_plain and a.factor == b.factor):
            return None
        if op.operator == "maximum":
            return replace(a, x=g.maximum(a.x, g.sub(b.x, g.constant((a.shift - b.shift) / a.factor))))
        negated = g.scaled(b.x, -1)
        return (
            Logs(g.add(a.x, negated, 2 * a.x.top), a.shift - b.shift, a.factor) if op.operator == "subtract" else None
        )

    def clip(self, op: ops.Clip, logs: Logs) -> Logs | None:
        if not logs.is_plain:
            if op.low is None or op.high is None:
                return None
            limits = np.array([op.low, op.high])
            logs = Logs(self._applied(logs, limits, 2 * float(abs(limits).max())), 0.0)
        x = logs.x
        for limit, bound in ((self.g.maximum, op.low), (self.g.minimum, op.high)):
            x = x if bound is None else limit(x, float((bound - logs.shift) / logs.factor))
        return replace(logs, x=x)

    def _applied(self, logs: Logs, limits: np.ndarray, top: float) -> Tensor:
        """The values themselves. Those outside the limits may saturate."""
        g, x, shift = self.g, logs.x, np.array(logs.shift)
        if logs.matrix is not None:
            x = g.matmul(x, logs.matrix * logs.factor, float(abs(limits[:, None] - shift).max()))
        elif np.any(logs.factor != 1):
            x = g.mul(x, g.constant(logs.factor), x.top * float(np.abs(logs.factor).max()))
        if logs.steps:
            room = float(abs(limits[:, None] - logs.padding).max())
            x, shift = slicing.fit(g, g.add_constant(x, shift - logs.padding, room), logs.steps), np.array(logs.padding)
        return g.add_constant(x, shift, top)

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
        return Features(self._applied(value, self._output_limits, self._output_top))

    def patches(self, op: ops.Frame, logs: Logs) -> Features:
        return Features(slicing.split_steps(self.g, self.as_features(logs).x, op.framing))

    def stacked(self, op: ops.Flatten, patches: Features) -> Features:
        return Features(patches.x.reshape(*patches.x.shape[:2], -1))

    def arrange(self, op: ops.Arrange, value: Logs | Features) -> Features:
        return Features(slicing.arrange(self.g, self.as_features(value).x, op.layout))

    # A stream's state. It has the waveform's scale, and holds any other signal's integers as they are.

    def state(self, op: stream_ops.State) -> Samples:
        return Samples(slicing.part_of_state(self.g, self._state, op))

    def append(self, op: stream_ops.Append, kept: Samples, new: Samples | Logs) -> Samples | Logs:
        return replace(new, x=self.g.concat([self.g.relabelled(kept.x, new.x.scale), new.x], 1))

    def crop(self, op: ops.Pad, value: Samples | Logs) -> Samples | Logs | None:
        is_cropping = max(op.framing.before, op.framing.after) <= 0 and not getattr(value, "steps", None)
        # Pre-emphasis is applied later, when the sample before the first would be gone.
        is_cropping = is_cropping and not getattr(value, "preemphasis", 0)
        return replace(value, x=slicing.pad(self.g, value.x, op.framing)) if is_cropping else None

    def for_state(self, x: Tensor) -> Tensor:
        return self.g.relabelled(x, self._waveform.scale).reshape(self._batch, -1)


_FORMS: dict[tuple[type, ...], Callable[..., Any]] = {
    (ops.Input,): _Lowering.input,
    (ops.Fit, Samples): _Lowering.fit_samples,
    (ops.Preemphasis, Samples): _Lowering.preemphasis,
    (ops.Apply, Samples): _Lowering.magnitudes,
    (ops.Reduce, Samples): _Lowering.peak,
    (ops.Reduce, Magnitudes): _Lowering.peak,
    (ops.Apply, Peak): _Lowering.power_of_peak,
    (ops.Frame, Samples): _Lowering.frames,
    (ops.Emphasize, Frames): _Lowering.emphasize,
    (ops.Affine, Frames): _Lowering.window,
    (ops.PowerSpectrum, Frames): _Lowering.spectrum,
    (ops.Apply, LinearBands): _Lowering.magnitude,
    (ops.Matrix, LinearBands): _Lowering.filterbank,
    (ops.Gain, LinearBands, Peak): _Lowering.divided_by_peak,
    (ops.Gain, LinearBands): _Lowering.amplified,
    (ops.Log, LinearBands): _Lowering.log,
    (ops.Affine, Logs): _Lowering.affine,
    (ops.Matrix, Logs): _Lowering.matrix,
    (ops.Fit, Logs): _Lowering.fit,
    (ops.Reduce, Logs): _Lowering.strongest,
    (ops.Combine, Logs, Logs): _Lowering.combine,
    (ops.Clip, Logs): _Lowering.clip,
    (ops.Frame, Logs): _Lowering.patches,
    (ops.Flatten, Features): _Lowering.stacked,
    (ops.Arrange, Logs): _Lowering.arrange,
    (ops.Arrange, Features): _Lowering.arrange,
    (stream_ops.State,): _Lowering.state,
    (stream_ops.Append, Samples, Samples): _Lowering.append,
    (stream_ops.Append, Samples, Logs): _Lowering.append,
    (ops.Pad, Samples): _Lowering.crop,
    (ops.Pad, Logs): _Lowering.crop,
}
