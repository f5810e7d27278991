"""Keeps from litert-torch the calls that it does badly, and writes them into the .tflite afterwards.

The network that litert-torch sees has a gap for each. What goes into a gap is further outputs of that network, and what
comes out of it is further inputs.
"""

import graphlib
import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema

from ...tflite import operators
from ...tflite.assembly import Assembly
from ...tflite.builder import Tensor
from .recurrences import Recurrence, recurrences_of, recurrent_layers
from .tape import Call


@dataclass(frozen=True)
class Product:
    """A product of two matrices that depend on the audio. litert-torch 0.10 is wrong where both are transposed."""

    result_shapes: list[tuple[int, ...]]
    operand_count = 2

    def written(self, xp: Assembly, left: Tensor, right: Tensor) -> list[Tensor]:
        """Writes the product, and returns its one result."""
        result = operators.add_tensor(xp.model, (*left.sizes[:-1], right.sizes[-1]), "float32")
        op = operators.new_operator(
            xp.model, "BATCH_MATMUL", [left.index, right.index], result, schema.BatchMatMulOptionsT()
        )
        xp.model.subgraphs[0].operators.append(op)
        return [xp.existing(result)]


Gap = Recurrence | Product


def gaps_for(call: Call, values: Sequence[torch.Tensor]) -> Sequence[Gap]:
    """Returns the gaps that take the place of a call, which are none for most calls."""
    if call.place.name in ("bmm", "matmul", "mm") and len(call.inputs) == 2 and not call.operands[1]:
        shapes = [values[number].shape for number in call.inputs]
        if all(len(shape) > 1 and math.prod(shape[:-2]) == 1 for shape in shapes):
            return [Product([tuple(values[call.results[0]].shape)])]
    return recurrences_of(call, values)


def around_gaps(call: Call, arguments: Sequence[Any], gap: Callable[..., list[torch.Tensor]]) -> list[torch.Tensor]:
    """Returns the results of a call with gaps. `gap` takes each one's operands in turn, and gives its results."""
    if call.place.name in ("gru", "lstm"):
        return recurrent_layers(arguments, gap)
    return gap(*(matrix.reshape(1, *matrix.shape[-2:]) for matrix in arguments))


def fill_gaps(model: schema.ModelT, gaps: Sequence[Gap]) -> None:
    """Writes each gap's ops between its outputs and its inputs, which then are no longer the graph's."""
    graph, xp = model.subgraphs[0], Assembly(model)
    own = len(graph.outputs) - sum(gap.operand_count for gap in gaps)
    graph.inputs, results = graph.inputs[:1], iter(graph.inputs[1:])
    graph.outputs, operands = graph.outputs[:own], iter(graph.outputs[own:])
    for gap in gaps:
        given = [xp.existing(next(operands)) for _ in range(gap.operand_count)]
        for result, sizes in zip(gap.written(xp, *given), gap.result_shapes, strict=True):
            shape = operators.add_constant(model, np.array(sizes, np.int32))
            graph.operators.append(operators.new_operator(model, "RESHAPE", [result.index, shape], next(results)))
    graph.operators = list(_each_after_its_inputs(graph.operators))


def _each_after_its_inputs(ops: Sequence[schema.OperatorT]) -> Iterator[schema.OperatorT]:
    """Yields the ops in an order that can run, and as near to their own as that allows."""
    makers = {int(index): place for place, op in enumerate(ops) for index in op.outputs}
    sorter = graphlib.TopologicalSorter({n: [makers[i] for i in op.inputs if i in makers] for n, op in enumerate(ops)})
    sorter.prepare()
    ready: list[int] = []
    while sorter.is_active():
        for place in sorter.get_ready():
            heapq.heappush(ready, place)
        sorter.done(place := heapq.heappop(ready))
        yield ops[place]
