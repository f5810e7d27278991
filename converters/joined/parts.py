"""Takes a joined model apart again."""

import copy
from dataclasses import replace

from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model

from ..tflite import serializer
from ..tflite.assembly import between
from .joined_graph import CLASSIFIER_STATE, NEXT_CLASSIFIER_STATE


def front_end_of(joined: Model, features: TensorInfo) -> Model:
    """Returns a stand-in for a joined model's front end, with the right Spec, options and types."""
    front = copy.copy(joined)
    front.labels, front.outputs, front.timing = None, (features,), joined.spec.graph.timing
    front.stream_layout = joined.stream_layout and replace(joined.stream_layout, warm_up_calls=None)
    return front


def classifiers_of(joined: Model) -> bytes:
    """Returns the part of a joined model that goes from features to scores.

    For a stream, it also takes and gives its own part of each state.
    """
    model = serializer.unpack(joined.content)
    graph = model.subgraphs[0]
    # The front end's ops come first, so a tensor of a classifier's with the same name does not mislead.
    results = [int(index) for op in reversed(graph.operators) for index in op.outputs]
    named = {(graph.tensors[index].name or b"").decode(errors="replace"): index for index in results}
    inputs, outputs = [named["features"]], list(map(int, graph.outputs))
    if states := len(graph.inputs) - 1:
        # The first state starts with the front end's, and the others are the classifiers' alone.
        shared = [(named[CLASSIFIER_STATE], named[NEXT_CLASSIFIER_STATE])] if CLASSIFIER_STATE in named else []
        pairs = [*shared, *zip(map(int, graph.inputs[2:]), outputs[-states:][1:], strict=True)]
        inputs, outputs = [*inputs, *(old for old, _ in pairs)], [*outputs[:-states], *(new for _, new in pairs)]
    return serializer.serialize(between(model, inputs, outputs))
