"""The portable ops, through TFLiteConverter."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tflite_mel.graph import portable, streaming
from tflite_mel.runtime.model import Options
from tflite_mel.spec import Spec, geometry
from tflite_mel.timing import StreamLayout

from . import packing


def build(spec: Spec, options: Options, stream: StreamLayout | None) -> schema.ModelT:
    if stream:
        shapes = [(options.batch, size) for size in (options.stream, streaming.state_size(spec, stream))]
        return packing.unpack(from_function(lambda audio, state: streaming.step(audio, state, spec, stream), shapes))
    compact = options.target == "micro"
    content = from_function(
        lambda audio: portable.features(audio, spec, compact=compact), [[options.batch, options.samples]]
    )
    model = packing.unpack(content)
    if options.samples is None:
        samples = spec.waveform.samples or max(spec.sample_rate, geometry.samples_needed(spec))
        _store_valid_shapes(model, [options.batch, samples])
    return model


def from_function(function: Callable[..., Any], input_shapes: Sequence[Sequence[int | None]]) -> bytes:
    with tf.__internal__.eager_context.eager_mode():
        module = tf.Module()
        module.function = tf.function(function, autograph=False)
        concrete = module.function.get_concrete_function(*map(tf.TensorSpec, input_shapes))
        # With no trackable object, the converter skips a slow trip through a SavedModel on disk.
        converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete])
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        return converter.convert()


def _store_valid_shapes(model: schema.ModelT, input_shape: list[int]) -> None:
    """The converter stores 1 for an unknown size. That is too short for a frame, so the file would not allocate."""
    graph = model.subgraphs[0]
    graph.tensors[graph.inputs[0]].shape = input_shape
    interpreter = Interpreter(
        model_content=packing.serialize(model),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    for index, tensor in enumerate(graph.tensors):
        tensor.shape = interpreter._get_tensor_details(index, 0)["shape"]
