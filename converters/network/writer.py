"""Writes one call of a stream of networks in builtin ops. Each layer keeps its own op, weights and types."""

from collections.abc import Callable, Mapping
from typing import Any

from tflite_mel.ir import ops, stream_ops
from tflite_mel.ir.encoding import WHOLE_INT16
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.node import Node
from tflite_mel.lowering import slicing
from tflite_mel.lowering.floats import FloatLowering
from tflite_mel.passes import BackEnd

from ..tflite import operators
from ..tflite.assembly import Assembly, between
from ..tflite.builder import Tensor
from .reader import Trained
from .time_axis import Rows

#: These are written as in a front end. Their arithmetic is on floats, or on whole numbers in int16.
_PLAIN = (
    ops.Affine, ops.Apply, ops.BandMax, ops.Bands, ops.Clip, ops.Combine, ops.Concat, ops.Filter, ops.Flatten,
    ops.Frame, ops.Pad, stream_ops.Append, stream_ops.Positions,
)  # fmt: skip


def write_call(xp: Assembly, graph: Graph, features: Tensor, states: Mapping[str, Tensor]) -> dict[Node, Any]:
    """Returns each node's tensor, or a bundle's tensors. `features` is [1, steps, width], and a state [1, size]."""
    writer, written = _Writer(xp, features, states), dict[Node, Any]()
    for node in graph.nodes:
        inputs = [written[source] for source in node.inputs]
        if type(node.op) in _PLAIN:
            lowering = FloatLowering.lowerings[type(node.op)]
            written[node] = lowering.write(xp, node.op, *inputs, *lowering.constants(node.op))
        else:
            written[node] = _OWN[type(node.op)](writer, node.op, *inputs)
    return written


def as_steps(xp: Assembly, x: Tensor, outer: int, steps: int) -> Tensor:
    """Returns a tensor that has time after `outer` values as [1, steps, width]."""
    return xp.transpose(x.reshape(1, outer, steps, -1), 0, 2, 1, 3).reshape(1, steps, -1)


class _Writer:
    def __init__(self, xp: Assembly, features: Tensor, states: Mapping[str, Tensor]) -> None:
        self.xp, self.features, self._states = xp, features, states
        #: What layers gave before time was put first. Another layer takes that, and needs no transposes between them.
        self._as_given: dict[tuple[Tensor, int], Tensor] = {}

    def _as_rows(self, x: Tensor, rows: Rows) -> Tensor:
        given = self._as_given.get((x, rows.outer))
        return given or self.xp.transpose(x.reshape(1, -1, rows.outer, rows.inner), 0, 2, 1, 3)

    def state(self, op: stream_ops.State) -> Tensor:
        part = slicing.part_of_state(self.xp, self._states[op.stored_as.dtype], op)
        return self.xp.relabelled(part, op.stored_as)

    def recall(self, op: stream_ops.Recall, kept: Tensor, has_run: Tensor) -> Tensor:
        """Picks one of two rows, which only copies bytes whatever their type."""
        xp, initial = self.xp, self.xp.codes(op.memory.initial.reshape(1, -1), op.memory.encoding)
        if op.memory.encoding.dtype == "int16":
            # TFLite Micro has no GATHER for int16.
            old, first, has_run = (
                xp.relabelled(kept, WHOLE_INT16),
                op.memory.initial,
                xp.converted(has_run, WHOLE_INT16),
            )
            return xp.relabelled(old * has_run + (1 - has_run) * first, op.memory.encoding)
        return xp.take(xp.concat([initial, kept.reshape(1, -1)], 0), has_run.reshape(1), 0).viewed_as(kept)

    def layer(self, op: ops.Layer, *inputs: Tensor) -> Tensor:
        trained: Trained = op.trained
        if not trained.use.kept:
            return self._resized(trained, inputs, inputs[0].sizes[1])
        [(index, rows)], [x], steps = trained.inputs.items(), inputs, inputs[0].sizes[1]
        shape = operators.info_of(trained.model.subgraphs[0].tensors[index]).shape
        assert trained.rows
        kept = self._as_rows(x, rows).reshape(*rows.resized(shape, steps))[trained.use.kept]
        return as_steps(self.xp, kept, trained.rows.outer, steps)

    def sliding_layer(self, op: ops.SlidingLayer, buffer: Tensor) -> Tensor:
        framing, use, x = op.framing, op.trained.use, slicing.pad(self.xp, buffer, op.framing)
        steps = framing.count(buffer.sizes[1])
        if (op.spacing, framing.hop) == (1, use.stride):
            return self._resized(op.trained, [x], steps)
        # The windows do not lie where the layer's stride puts them, so they are laid end to end.
        starts = range(0, steps * framing.hop, framing.hop)
        windows = [x[:, start : start + framing.length : op.spacing] for start in starts]
        laid_out = x[:, :: framing.hop] if use.kernel == 1 else self.xp.concat(windows, 1)
        return self._resized(op.trained, [laid_out], steps, stride=use.kernel)

    def _resized(self, trained: Trained, inputs: Any, steps: int, *, stride: int | None = None) -> Tensor:
        """Writes a layer's own op for another number of rows."""
        model = between(trained.model, [*trained.inputs], trained.outputs)
        graph, given = model.subgraphs[0], []
        for index, rows, x in zip(graph.inputs, trained.inputs.values(), inputs, strict=True):
            given.append(self._as_rows(x, rows).reshape(*rows.resized(tuple(graph.tensors[index].shape), x.sizes[1])))
        assert trained.rows
        last, axis = graph.operators[-1], trained.rows.axis_in(tuple(graph.tensors[graph.outputs[0]].shape))
        for result in (graph.tensors[index] for index in last.outputs):
            result.shape = [
                size * steps // trained.rows.count if n == axis else size for n, size in enumerate(result.shape)
            ]
        if stride and trained.use.stride_option:
            setattr(last.builtinOptions, trained.use.stride_option, stride)
        [written] = self.xp.run(model, given)
        result = as_steps(self.xp, written, trained.rows.outer, steps)
        self._as_given[result, trained.rows.outer] = written
        return result

    def network(self, op: ops.Network, *inputs: Tensor) -> list[Tensor]:
        trained: Trained = op.trained
        model = between(trained.model, [*trained.inputs, *trained.memories], trained.outputs)
        graph, given = model.subgraphs[0], list(inputs)
        for number, (rows, spacing) in enumerate(zip(trained.inputs.values(), trained.spacings, strict=True)):
            given[number] = self._as_rows(given[number].reshape(1, -1, rows.outer * rows.inner)[:, ::spacing], rows)
        shapes = [operators.info_of(graph.tensors[index]).shape for index in graph.inputs]
        return self.xp.run(model, [x.reshape(*shape) for x, shape in zip(given, shapes, strict=True)])


_OWN: dict[type[ops.Op], Callable[..., Any]] = {
    ops.Bundle: lambda writer, op, *results: results,
    ops.Convert: lambda writer, op, x: writer.xp.converted(x, op.to),
    ops.Features: lambda writer, op: writer.features,
    ops.Layer: _Writer.layer,
    ops.Network: _Writer.network,
    ops.Pick: lambda writer, op, results: results[op.index].reshape(1, 1, *op.result.shape),
    ops.Relabel: lambda writer, op, x: writer.xp.relabelled(x, op.to),
    ops.SlidingLayer: _Writer.sliding_layer,
    stream_ops.Recall: _Writer.recall,
    stream_ops.State: _Writer.state,
}
BACK_END = BackEnd("joined .tflite", {*_PLAIN, *_OWN})
