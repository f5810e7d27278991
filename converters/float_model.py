"""The portable ops, through TFLiteConverter."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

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
        packing.store_valid_shapes(model, [options.batch, samples])
    return model


def from_function(function: Callable[..., Any], input_shapes: Sequence[Sequence[int | None]]) -> bytes:
    # The caller may be building a TensorFlow 1 graph.
    with tf.__internal__.eager_context.eager_mode():
        return converter_for(function, input_shapes).convert()


def converter_for(
    function: Callable[..., Any], input_shapes: Sequence[Sequence[int | None]]
) -> tf.lite.TFLiteConverter:
    concrete = tf.function(function, autograph=False).get_concrete_function(*map(tf.TensorSpec, input_shapes))
    # With no trackable object, the converter skips a slow trip through a SavedModel on disk.
    return tf.lite.TFLiteConverter.from_concrete_functions([concrete])
