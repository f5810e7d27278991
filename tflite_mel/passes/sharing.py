"""Takes each DFT once, where one stage has asked for its real parts and another for its imaginary parts."""

from tflite_mel.ir import ops
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.node import Node


def with_shared_dfts(graph: Graph) -> Graph:
    """Returns the graph with one node for all Dft ops that have the same size and input."""
    known: dict[object, Node] = {}

    def rule(node: Node) -> Node:
        return known.setdefault((node.op, node.inputs), node) if isinstance(node.op, ops.Dft) else node

    return graph.rewritten(rule) if any(isinstance(node.op, ops.Dft) for node in graph.nodes) else graph
