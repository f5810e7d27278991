"""Puts mixing down and resampling before the first stage."""

from tflite_mel.ir import ops
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.input_format import InputFormat
from tflite_mel.ir.node import Node
from tflite_mel.ir.signal import Signal


def with_input(graph: Graph, audio: InputFormat) -> Graph:
    """Returns a graph that takes audio in this format, in the place of mono audio at its own rate."""
    clip = graph.signals[0].node
    x = Signal.of(Node.of(ops.Input(sample_shape=audio.sample_shape), [], clip.origin))
    if audio.channels > 1:
        x = x.then(ops.MixDown())
    if audio.resamples:
        x = x.then(ops.Resample(audio))
    return graph.rewritten(lambda node: x.node if node is clip else node)
