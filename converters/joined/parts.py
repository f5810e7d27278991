"""Takes a joined model apart again."""

import copy
from dataclasses import replace

from ai_edge_litert import schema_py_generated as schema

from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model

from ..tflite import operators, serializer
from ..tflite.assembly import between

#: The classifiers' part of `state` and of `next_state`, if they have one.
CLASSIFIER_STATE, NEXT_CLASSIFIER_STATE = "classifier_state", "next_classifier_state"


def features_in(joined: schema.ModelT) -> tuple[int, TensorInfo]:
    """Returns the index and the type of the tensor in which the front end hands its features on."""
    index = _results_by_name(joined)["features"]
    return index, operators.info_of(joined.subgraphs[0].tensors[index])


def front_end_of(joined: Model) -> Model:
    """Returns a stand-in for a joined model's front end, with the right Spec, options and types."""
    front, (_, features) = copy.copy(joined), features_in(serializer.unpack(joined.content))
    front.labels, front.detector, front.outputs, front.timing = None, None, (features,), joined.spec.graph.timing
    front.stream_layout = joined.stream_layout and replace(joined.stream_layout, warm_up_calls=None)
    if window := joined.metadata.get("windows", {}).get("samples"):
        audio = replace(joined.inputs[0], shape=(1, window, *joined.input_format.sample_shape))
        front.options, front.stream_layout = replace(joined.options, stream=None, samples=window), None
        front.inputs, front.clips = (audio,), None
    return front


def _results_by_name(model: schema.ModelT) -> dict[str, int]:
    graph = model.subgraphs[0]
    # The front end's ops come first, so a tensor of a classifier's with the same name does not mislead.
    results = [index for op in reversed(graph.operators) for index in operators.tensor_indices(op.outputs)]
    return {(graph.tensors[index].name or b"").decode(errors="replace"): index for index in results}


def classifiers_of(joined: Model) -> bytes:
    """Returns the part of a joined model that goes from features to scores.

    For a stream, it also takes and gives its own part of each state.
    """
    model = serializer.unpack(joined.content)
    graph, named = model.subgraphs[0], _results_by_name(model)
    inputs, outputs = [named["features"]], list(map(int, graph.outputs))
    if states := len(graph.inputs) - 1:
        # The first state starts with the front end's, and the others are the classifiers' alone.
        shared = [(named[CLASSIFIER_STATE], named[NEXT_CLASSIFIER_STATE])] if CLASSIFIER_STATE in named else []
        pairs = [*shared, *zip(map(int, graph.inputs[2:]), outputs[-states:][1:], strict=True)]
        inputs, outputs = [*inputs, *(old for old, _ in pairs)], [*outputs[:-states], *(new for _, new in pairs)]
    return serializer.serialize(between(model, inputs, outputs))
