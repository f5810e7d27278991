"""Finds our Keras layer in a TensorFlow graph, by the node in which it leaves its Spec."""

import json
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tflite_mel import signals
from tflite_mel.backends.tensorflow import SPEC_NODE
from tflite_mel.errors import MelError
from tflite_mel.spec import Spec

from ..joined.trained import Classify

#: A Spec with its own matrices is at most this large as JSON.
_MOST_SPEC_BYTES = 1 << 26


def cut_at_own_layer(
    classify: Classify, audio: tf.TensorSpec, fed: Callable[[np.ndarray], np.ndarray], name: str
) -> tuple[Spec, Classify, tf.TensorSpec] | None:
    """Returns the layer's Spec, the rest as a function of the features, and their shape.

    It returns None if there is no such layer. `fed` turns a clip into the model's input.
    """
    concrete = tf.function(classify, autograph=False).get_concrete_function(audio)
    graph = concrete.graph.as_graph_def()
    if not any(
        SPEC_NODE in node.name for each in (graph.node, *(f.node_def for f in graph.library.function)) for node in each
    ):
        return None
    frozen = convert_variables_to_constants_v2(concrete, lower_control_flow=False, aggressive_inlining=True)
    marks = [op for op in frozen.graph.get_operations() if op.type == "IdentityN" and SPEC_NODE in op.name]
    if len(marks) != 1:
        raise MelError(f"{name} has {len(marks)} FrontEnd layers. Use one, whose Spec has a 'branches' stage.")
    _, taken, packed = marks[0].outputs
    clip = np.rint(signals.speech_like(16000, audio.shape.num_elements()) * 2048) / np.float32(32768)
    heard, content = frozen.prune(frozen.inputs[0], [taken, packed])(tf.constant(fed(clip)))
    text = zlib.decompressobj().decompress(content.numpy().tobytes(), _MOST_SPEC_BYTES)
    spec = _with_gain(Spec(**json.loads(text)), clip, heard.numpy().ravel(), name, marks[0].name)
    return (
        spec,
        _after(marks[0].name, frozen, name),
        tf.TensorSpec((1,) * (audio.shape.rank > 1) + spec.shape(len(clip))),
    )


def _after(mark: str, frozen: Any, name: str) -> Classify:
    """Returns what a frozen function does with the result of its node `mark`."""
    graph, outputs = frozen.graph.as_graph_def(), [tensor.name for tensor in frozen.outputs]
    nodes, kept = {node.name: node for node in graph.node}, {}
    nodes[mark].CopyFrom(type(nodes[mark])(name=mark, op="Placeholder"))
    nodes[mark].attr["dtype"].type = tf.float32.as_datatype_enum
    waiting = list(outputs)
    while waiting:
        if (node := nodes[waiting.pop().partition(":")[0]]).name not in kept:
            # The results also wait for the layer's check of the audio.
            node.input[:] = [source for source in node.input if not source.startswith("^")]
            kept[node.name] = node
            waiting += node.input
    graph = type(graph)(node=kept.values(), library=graph.library, versions=graph.versions)
    if [node.name for node in graph.node if node.op == "Placeholder"] != [mark]:
        raise MelError(f"{name} takes the audio beside its FrontEnd layer. Put that into the Spec, as a branch.")
    return lambda features: tf.graph_util.import_graph_def(graph, {mark: features}, outputs)


def _with_gain(spec: Spec, clip: np.ndarray, heard: np.ndarray, name: str, node: str) -> Spec:
    """Returns the Spec with what the layers before it do to the audio, which may only be a gain."""
    gain = float(heard @ clip / (clip @ clip)) if heard.shape == clip.shape else 0.0
    if gain <= 0 or not np.allclose(heard, gain * clip, rtol=1e-5, atol=0):
        raise MelError(
            f"{name} changes the audio before its FrontEnd layer, {node.rpartition('/')[0]!r}. Put that step into the "
            "layer's Spec, as with a 'waveform' stage, or let it act only in training."
        )
    if abs(gain - 1) < 1e-6:
        return spec
    own = spec.stages_by_key.get("waveform")
    return spec.replace({"waveform.gain": gain * getattr(own, "gain", 1)})
