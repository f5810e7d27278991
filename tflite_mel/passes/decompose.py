"""Writes each op that a back end lacks in simpler ones, and refuses what is then still missing."""

from collections.abc import Callable, Container
from dataclasses import dataclass

from tflite_mel.ir import ops
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.node import Node, UnsupportedOp
from tflite_mel.ir.signal import Signal


@dataclass(frozen=True)
class BackEnd:
    """The ops that a back end has a form of."""

    #: The word for it in "no ... form of".
    name: str
    ops: Container[type[ops.Op]]
    #: What a refusal tells the user to do.
    advice: str = ""

    def refusal(self, stage: str) -> UnsupportedOp:
        """Returns the error for a stage, or a use of one, that this back end cannot write."""
        return UnsupportedOp(stage, self.name, self.advice)


def decomposed(graph: Graph, back_end: BackEnd) -> Graph:
    """Returns the graph in the back end's own ops. It raises a MelError that names each stage for which that fails."""

    def rule(node: Node) -> Node:
        return decomposition(node) if type(node.op) in _RULES and type(node.op) not in back_end.ops else node

    graph = graph.rewritten(rule)
    if missing := [node.origin.title for node in graph.nodes if type(node.op) not in back_end.ops]:
        raise back_end.refusal(" or ".join(dict.fromkeys(missing)))
    return graph


def decomposition(node: Node) -> Node:
    """Returns the values of a composite op's node, written in simpler ops."""
    return _RULES[type(node.op)](node.op, *(Signal(source, node.origin) for source in node.inputs)).node


def _log(op: ops.Log, x: Signal) -> Signal:
    shifted = x + op.offset
    return (shifted if op.floor is None else shifted.clip(op.floor)).apply("log")


def _smooth(op: ops.Smooth, x: Signal) -> Signal:
    first = x.then(ops.PadOrTrim(1))
    # Clipping gives a constant of the right shape. TFLiteConverter would fold `0 * first` to a wrong one.
    start = first if op.initial is None else first.clip(op.initial, op.initial)
    return (x * op.share).then(ops.Decay(op.share), start)


_RULES: dict[type[ops.Op], Callable[..., Signal]] = {
    # The clip's own gain is worked out first, so that the samples need not be kept for it through the DFT.
    ops.ClipGain: lambda op, x, gain: gain * x,
    ops.Gain: lambda op, x: x * op.factor,
    ops.Log: _log,
    ops.Smooth: _smooth,
}
