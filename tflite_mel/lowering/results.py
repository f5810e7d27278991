"""The outputs of a model whose Spec has named results."""

from collections.abc import Callable, Iterable

from tflite_mel.ir.graph import Graph
from tflite_mel.ir.node import Node
from tflite_mel.ir.results import Result
from tflite_mel.lowering.array_ops import FloatOps, Tensor


def output_tensors(
    xp: FloatOps, graph: Graph, results: Iterable[Result], tensor_of: Callable[[Node], Tensor]
) -> list[Tensor]:
    """Returns a tensor for each result that is no constant, or else the features. One number is [batch]."""
    outputs = []
    for result in (result for result in results if result.label):
        x = tensor_of(graph.end_nodes[str(result.label)])
        span = result.span
        outputs.append(xp.reshape(x[:, span.start : span.stop], -1, *result.shape) if span else x)
    return outputs or [tensor_of(graph.output.node)]
