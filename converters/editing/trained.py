"""A Keras model or a SavedModel, as a .tflite classifier for a front end's features."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tflite_mel.errors import MelError

from ..tflite import packing
from .shapes import Fit, Sizes

Classify = Callable[[tf.Tensor], list[tf.Tensor]]


def to_tflite(
    source: Any, fitted: Callable[[Sizes], Fit], examples: Callable[[Fit], Iterable[np.ndarray]] | None
) -> bytes:
    """With examples of its input, the classifier is int8 throughout."""
    classify, input_shapes, names = _load(source)
    if len(input_shapes) != 1:
        raise MelError(f"The classifier has {len(input_shapes)} inputs. It must have one, for the features.")
    fit = fitted(input_shapes[0])
    converter = converter_for(classify, [fit.shape])
    if examples:
        inputs = [[x] for x in examples(fit)]
        converter.representative_dataset = lambda: iter(inputs)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    try:
        model = packing.unpack(converter.convert())
    except Exception as error:  # The converter's own error class is not public.
        cause = next((line for line in str(error).splitlines() if "TF Select ops" in line), str(error)[:300])
        raise MelError(
            f"The classifier does not convert to builtin ops. Change the layer behind this: {cause}"
        ) from None
    graph = model.subgraphs[0]
    for index, name in zip(np.ravel(graph.outputs), names, strict=True):
        graph.tensors[index].name = name
    packing.set_signature(model, ["features"], names)
    return packing.serialize(model)


def converter_for(
    function: Callable[..., Any], input_shapes: Sequence[Sequence[int | None]]
) -> tf.lite.TFLiteConverter:
    """TensorFlow's converter, for a function of float32 tensors."""
    concrete = tf.function(function, autograph=False).get_concrete_function(*map(tf.TensorSpec, input_shapes))
    # The converter wants an object that holds the function's variables.
    owner = tf.Module()
    owner.weights = list(concrete.variables)
    return tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner)


def _load(source: Any) -> tuple[Classify, list[tuple[int | None, ...]], list[str]]:
    """A function of the features, the shapes of the model's inputs, and the names of its outputs."""
    if isinstance(source, str | os.PathLike):
        try:
            if Path(source).is_dir():
                return _saved_model(tf.saved_model.load(os.fspath(source)))
            import keras

            import tflite_mel.graph.layer  # noqa: F401

            # Safe mode refuses a Lambda layer's pickled code.
            source = keras.saving.load_model(source, compile=False, safe_mode=True)
        except Exception as error:  # Loaders raise whatever their parsers do.
            raise MelError(f"Cannot load {source} as a Keras model or a SavedModel: {str(error)[:300]}") from None
    try:
        shapes = [tuple(tensor.shape) for tensor in source.inputs]
    except (AttributeError, TypeError, ValueError):
        raise MelError(
            "The classifier must be a .tflite or .keras file, a SavedModel folder, or a Keras model that starts "
            f"with keras.Input, not this {type(source).__name__}."
        ) from None
    names = getattr(source, "output_names", None) or [source.layers[-1].name]
    return lambda x: tf.nest.flatten(source(x, training=False)), shapes, list(names)


def _saved_model(loaded: Any) -> tuple[Classify, list[tuple[int | None, ...]], list[str]]:
    function = loaded.signatures["serving_default"]
    inputs, names = function.structured_input_signature[1], sorted(function.structured_outputs)

    def classify(x: tf.Tensor, keeps_variables_alive: Any = loaded) -> list[tf.Tensor]:
        outputs = function(**dict.fromkeys(inputs, x))
        return [outputs[name] for name in names]

    return classify, [tuple(spec.shape) for spec in inputs.values()], names
