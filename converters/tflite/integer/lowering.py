"""The IR as an integer graph. `_FORMS` lists each op with the inputs that it can take, and any other is refused."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.ir import ops, stream_ops
from tflite_mel.ir.node import Node, in_order
from tflite_mel.lowering import slicing
from tflite_mel.runtime.flatbuffer import TensorInfo

from .. import io_quantization
from ..builder import Tensor
from ..program import Lowered, Probe, Program
from .builder import IntegerBuilder
from .log_bands import log_of_bands
from .values import Features, Frames, LinearBands, Logs, Magnitudes, Peak, Samples

_FLOAT_CORE = "a float core with integers at both ends: --precision float32 --input-type int16 --output-type int16"


def check_supported(program: Program) -> None:
    """Refuses, before any slow work, an op that has no integer form at all."""
    known = {op for op, *_ in _FORMS}
    nodes = in_order(program.features, *program.next_state)
    if missing := [node.origin.title for node in nodes if type(node.op) not in known]:
        raise _no_form(program, " or ".join(dict.fromkeys(missing)))
    if program.stream and program.stream.layout.extrapolates:
        raise _no_form(program, "waveform.preemphasis_start")
    if program.stream and program.stream.layout.preemphasis and program.graph.timing.steps.pad_mode != "zeros":
        raise _no_form(program, "waveform.preemphasis with mirrored edges in a stream")


def _no_form(program: Program, what: str) -> MelError:
    return MelError(f"{program.options.precision} has no integer form of {what}. The nearest mode is {_FLOAT_CORE}")


def lower(program: Program, waveform: TensorInfo, features: TensorInfo) -> Lowered:
    """With no float tensor."""
    lowering = _Lowering(program, waveform, features)
    for node in in_order(program.features, *program.next_state):
        lowering.write(node)
    g, last = lowering.g, lowering.values[program.features]
    if not isinstance(last, Logs | Features):
        raise _no_form(program, "linear features, without 'compression'")
    outputs = [lowering.as_features(last).x]
    if program.stream:
        outputs.append(g.concat([lowering.for_state(lowering.values[part]) for part in program.next_state]))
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
        self.g = IntegerBuilder(waveform.dtype)
        self.values: dict[Node | None, Any] = {}
        self._waveform = self.g.input([self._batch, program.samples], waveform.scale)
        self._state = program.stream and self.g.input([self._batch, program.stream.state_size], waveform.scale)

    def write(self, node: Node) -> None:
        inputs = [self.values[source] for source in node.inputs]
        form = _FORMS.get((type(node.op), *map(type, inputs)))
        self.values[node] = form and form(self, node.op, *inputs)
        if self.values[node] is None:
            is_of_bins = isinstance(inputs[0], LinearBands) and inputs[0].matrix is None
            where = " on a spectrum without 'mel' before it" if is_of_bins and "." not in node.origin.key else ""
            raise _no_form(self._program, node.origin.title + where)

    # Samples and frames

    def input(self, op: ops.Input) -> Samples:
        return Samples(self._waveform)

    def fit_samples(self, op: ops.Fit, samples: Samples) -> Samples | None:
        return None if samples.preemphasis else Samples(slicing.fit(self.g, samples.x, op.steps))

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
        return Frames(frames, previous, samples.preemphasis, self._batch)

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

    def log(self, op: ops.Log, bands: LinearBands) -> Logs | None:
        # Where the strongest value is subtracted, its error goes into every other.
        is_finer = any(node.op == ops.Combine("subtract") for node in self._program.graph.nodes)
        return None if bands.matrix is None else log_of_bands(self.g, bands, op, is_finer=is_finer)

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
        negated = g.sub(g.constant(0.0, b.x.scale), b.x)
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

    def _applied(self, logs: Logs, limits: np.ndarray, top: float, zero_point: int = 0) -> Tensor:
        """The values themselves. Those outside the limits may saturate."""
        g, x, shift = self.g, logs.x, np.array(logs.shift)
        if logs.matrix is not None:
            x = g.matmul(x, logs.matrix * logs.factor, float(abs(limits[:, None] - shift).max()))
        elif np.any(logs.factor != 1):
            x = g.mul(x, g.constant(logs.factor), x.top * float(np.abs(logs.factor).max()))
        if logs.steps:
            room = float(abs(limits[:, None] - logs.padding).max())
            x, shift = slicing.fit(g, g.add_constant(x, shift - logs.padding, room), logs.steps), np.array(logs.padding)
        return g.add_constant(x, shift, top, zero_point=zero_point)

    # The output

    def as_features(self, value: Logs | Features) -> Features:
        if isinstance(value, Features):
            return value
        output = self._features
        limits = output.dequantize(np.array([np.iinfo(output.dtype).min, np.iinfo(output.dtype).max]))
        if output.dtype != self.g.dtype:
            # An int8 output of an int16 graph is requantized afterwards.
            return Features(self._applied(value, limits, float(abs(limits).max())))
        return Features(self._applied(value, limits, (output.scale or 0) * self.g.full, output.zero_point))

    def patches(self, op: ops.Frame, logs: Logs) -> Features:
        return Features(slicing.split_steps(self.g, self.as_features(logs).x, op.framing))

    def arrange(self, op: ops.Arrange, value: Logs | Features) -> Features:
        return Features(slicing.arrange(self.g, self.as_features(value).x, op))

    # A stream's state. It has the waveform's scale, and holds any other signal's integers as they are.

    def state(self, op: stream_ops.State) -> Samples:
        return Samples(slicing.part_of_state(self.g, self._state, op))

    def append(self, op: stream_ops.Append, kept: Samples, new: Samples | Logs) -> Samples | Logs:
        return replace(new, x=self.g.concat([self.g.relabelled(kept.x, new.x.scale), new.x], 1))

    def crop(self, op: ops.Pad, value: Samples | Logs) -> Samples | Logs | None:
        is_cropping = max(op.framing.before, op.framing.after) <= 0 and not getattr(value, "steps", None)
        return replace(value, x=slicing.pad(self.g, value.x, op.framing)) if is_cropping else None

    def for_state(self, value: Samples | Logs) -> Tensor:
        return self.g.relabelled(value.x, self._waveform.scale).reshape(self._batch, -1)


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
    (ops.Log, LinearBands): _Lowering.log,
    (ops.Affine, Logs): _Lowering.affine,
    (ops.Matrix, Logs): _Lowering.matrix,
    (ops.Fit, Logs): _Lowering.fit,
    (ops.Reduce, Logs): _Lowering.strongest,
    (ops.Combine, Logs, Logs): _Lowering.combine,
    (ops.Clip, Logs): _Lowering.clip,
    (ops.Frame, Logs): _Lowering.patches,
    (ops.Arrange, Logs): _Lowering.arrange,
    (ops.Arrange, Features): _Lowering.arrange,
    (stream_ops.State,): _Lowering.state,
    (stream_ops.Append, Samples, Samples): _Lowering.append,
    (stream_ops.Append, Samples, Logs): _Lowering.append,
    (ops.Pad, Samples): _Lowering.crop,
    (ops.Pad, Logs): _Lowering.crop,
}
