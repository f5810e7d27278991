"""Reads a network that slides over a signal into the IR, layer by layer for as long as its layers slide too.

Windows overlap, so most of a layer's rows are the same as in the window before. A layer whose rows lie `spacing` frames
apart, in windows that lie `hop` frames apart, has a row at every `gcd(spacing, hop)` frames. Those rows are one signal,
which the Stream pass computes only once. The rest of the network runs on a window of such signals.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.ir import ops
from tflite_mel.ir.encoding import Encoding
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.signal import Signal
from tflite_mel.runtime.flatbuffer import TensorInfo

from ..tflite import operators
from .dilation import fold_dilations
from .time_axis import COSTLY, RESHAPES, Call, NeedsWindow, Rows, Use, rows_of_result, use_of_time


@dataclass(frozen=True)
class Trained:
    """The part of a model that leads from some of its tensors to others."""

    model: schema.ModelT
    #: Each tensor that comes from a signal, with where time lies in it.
    inputs: dict[int, Rows]
    outputs: list[int]
    #: For a network, each input takes one in so many steps of its window.
    spacings: tuple[int, ...] = ()
    #: The further inputs of a network, which are its memories.
    memories: Sequence[int] = ()
    #: For one layer, how it uses time, and where time lies in its result.
    use: Use = field(default_factory=lambda: Use(0))
    rows: Rows | None = None


@dataclass(frozen=True)
class Reach:
    """How much of a network computes only what is new. A model's metadata has one for each network."""

    ops: int
    incremental_ops: int
    #: Why the first of the other ops needs a whole window, as a sentence with no full stop. None if there is no other.
    stop: str | None
    #: Whether it keeps a state of its own, and so remembers more than its window.
    has_state: bool


@dataclass(frozen=True)
class _Series:
    """A tensor's rows in every window, as a signal. Its step `j` is row 0 of a window that starts at `j * stride`."""

    signal: Signal
    rows: Rows
    #: The frames from one of a window's rows to the next, and from one of the signal's steps to the next.
    spacing: int = 1
    stride: int = 1
    #: The last frame of a window that its row 0 needs.
    last_frame: int = 0


def encoding_of(info: TensorInfo) -> Encoding:
    """Returns the encoding of a tensor's values."""
    return Encoding(info.dtype, info.scale, info.zero_point)


def read_network(
    x: Signal, model: schema.ModelT, rows: Rows, hop: int, memories: Sequence[ops.Memory] = (), *, stop: str | None
) -> tuple[list[Signal], Reach]:
    """Returns a static model's results for each window of `x`, whose steps are flat and have the input's encoding.

    `rows` is where the window's steps lie in the first input. The model's other inputs are its `memories`, and its last
    outputs are their next values. With a reason to `stop`, the whole model runs on each window.
    """
    if rows.count == hop:
        stop = "each call gives it a whole new input"
    if not stop:
        fold_dilations(model)
    reader = _Reader(model, _Series(x, rows), hop, stop)
    if not reader.saves_work:
        reader = _Reader(model, _Series(x, rows), hop, reader.stop or "none of its layers would save work")
    elif unused := rows.count - 1 - reader.last_frame:
        # A row of results waits for all of its window, even if a stride leaves the last frames out.
        reader = _Reader(model, _Series(x.pad(0, -unused), rows), hop, None)
    return reader.results(memories), reader.reach


class _Reader:
    def __init__(self, model: schema.ModelT, given: _Series, hop: int, stop: str | None) -> None:
        self._model, self._graph, self._hop, self.stop = model, model.subgraphs[0], hop, stop
        self._series = {int(self._graph.inputs[0]): given}
        self._layers: list[str] = []
        self._ops = 0
        varying = set(map(int, self._graph.inputs))
        for op in self._graph.operators:
            inputs = list(dict.fromkeys(index for index in operators.tensor_indices(op.inputs) if index in varying))
            varying.update(operators.tensor_indices(op.outputs) if inputs else ())
            self._ops += bool(inputs)
            if inputs and not stop:
                self._read(op, inputs)
        # The other ops run on windows of the series that they read.
        wanted = set(map(int, self._graph.outputs))
        for op in reversed(self._graph.operators):
            if any(index in wanted and index not in self._series for index in operators.tensor_indices(op.outputs)):
                wanted.update(operators.tensor_indices(op.inputs))
        self._cuts = {index: series for index, series in self._series.items() if index in wanted} or self._series

    @property
    def saves_work(self) -> bool:
        return any(name in COSTLY for name in self._layers)

    @property
    def last_frame(self) -> int:
        return max(cut.last_frame + (cut.rows.count - 1) * cut.spacing for cut in self._cuts.values())

    @property
    def reach(self) -> Reach:
        return Reach(self._ops, len(self._layers), self.stop, has_state=len(self._graph.inputs) > 1)

    def results(self, memories: Sequence[ops.Memory]) -> list[Signal]:
        windows, spacings = [], [cut.spacing // cut.stride for cut in self._cuts.values()]
        for cut, spacing in zip(self._cuts.values(), spacings, strict=True):
            framing = Framing((cut.rows.count - 1) * spacing + 1, self._hop // cut.stride)
            own = cut.signal.node.encoding
            # TFLite Micro cannot slice or join uint8.
            is_shifted = own.dtype == "uint8" and own.scale and framing.length > framing.hop
            kept = Encoding("int8", own.scale, own.zero_point - 128) if is_shifted else own
            windows.append(cut.signal.then(ops.Convert(kept)).frames(framing).then(ops.Convert(own)))
        inputs, outputs = {index: cut.rows for index, cut in self._cuts.items()}, [*map(int, self._graph.outputs)]
        trained = Trained(self._model, inputs, outputs, tuple(spacings), [*map(int, self._graph.inputs[1:])])
        results = tuple(self._result(index) for index in outputs[: len(outputs) - len(memories)])
        bundle = windows[0].then(ops.Network(trained, results, tuple(memories)), *windows[1:])
        return [bundle.then(ops.Pick(index, result)) for index, result in enumerate(results)]

    def _result(self, tensor: int, rows: Rows | None = None) -> ops.Result:
        info = operators.info_of(self._graph.tensors[tensor])
        return ops.Result((rows.outer * rows.inner,) if rows else info.shape, encoding_of(info))

    def _read(self, op: schema.OperatorT, inputs: list[int]) -> None:
        name = operators.op_name(self._model, op)
        if name in RESHAPES and int(op.inputs[0]) in self._series:
            self._series[int(op.outputs[0])] = self._series[int(op.inputs[0])]
        elif all(index in self._series for index in inputs) and name != "SHAPE":
            try:
                self._series |= {output: self._layer(op, inputs, output) for output in map(int, op.outputs)}
            except NeedsWindow as reason:
                self.stop = self.stop or f"{name} {reason}"
                return
        else:
            return
        self._layers.append(name)

    def _layer(self, op: schema.OperatorT, inputs: list[int], output: int) -> _Series:
        x, *others = series = [self._series[index] for index in inputs]
        calls = [Call(self._model, op, [index, *inputs], self._series[index].rows) for index in inputs]
        call = Call(self._model, op, inputs, x.rows)
        use = use_of_time(call)
        rows = rows_of_result(call, use, call.shape(output))
        for other, its in zip(others, calls[1:], strict=True):
            if other.spacing != x.spacing or rows_of_result(its, use_of_time(its), call.shape(output)) != rows:
                raise NeedsWindow("combines rows of different times")
        spacing = x.spacing * use.stride
        stride = math.gcd(spacing, self._hop)
        if self._hop // stride >= rows.count:
            raise NeedsWindow("has no rows that the next window shares")
        last_frame = max(each.last_frame for each in series) + (use.first + use.kernel - 1) * x.spacing
        trained = Trained(
            self._model, {index: self._series[index].rows for index in inputs}, [output], use=use, rows=rows
        )
        apart, result = x.spacing // x.stride, self._result(output, rows)
        framing = Framing((use.kernel - 1) * apart + 1, stride // x.stride)
        if use.stride_option:
            signal = x.signal.then(ops.SlidingLayer(framing, trained, result, apart))
        elif use.kept:
            kept = x.signal.pad(-use.first * apart, 0)
            signal = (kept.filter(np.ones(1), hop=framing.hop) if framing.hop > 1 else kept).then(
                ops.Layer(trained, result)
            )
        else:
            signal = x.signal.then(ops.Layer(trained, result), *(other.signal for other in others))
        return _Series(signal, rows, spacing, stride, last_frame)
