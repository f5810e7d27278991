"""One classifier of a chain: its file, and how what comes before it is fed to it."""

import os
import struct
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tflite_mel.errors import MelError, require
from tflite_mel.files.access import read_bytes
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.isolated import IsolatedSession
from tflite_mel.runtime.model import MAX_MODEL_BYTES, METADATA_ENTRY

from ..tflite import serializer
from .inner_front_end import has_front_end
from .shapes import Fit, Sizes


@dataclass(frozen=True)
class Classifier:
    """One classifier of a chain, with the shapes that it has there."""

    #: As messages call it.
    name: str
    content: bytes
    fit: Fit
    input: TensorInfo
    outputs: tuple[TensorInfo, ...]
    #: Whether it was a Keras model or a SavedModel.
    is_trained: bool
    #: What the values are multiplied by before they are quantized for it.
    gain: float = 1.0

    @property
    def is_float(self) -> bool:
        """Whether the classifier rounds nothing to integers."""
        return not self.input.scale and not any(op.name == "QUANTIZE" for op in flatbuffer.operators(self.content))

    def static_model(self) -> schema.ModelT:
        """Returns the model with no unknown size.

        MediaPipe would take a leftover -1 for a size, and TFLite Micro cannot resize.
        """
        model = serializer.unpack(self.content)
        graph = model.subgraphs[0]
        if tuple(graph.tensors[graph.inputs[0]].shape) != self.input.shape:
            kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            interpreter = Interpreter(model_content=self.content, experimental_op_resolver_type=kernels)
            interpreter.resize_tensor_input(graph.inputs[0], self.input.shape)
            interpreter.allocate_tensors()
            for details in interpreter.get_tensor_details():
                # Kernels add tensors of their own.
                if details["index"] < len(graph.tensors):
                    graph.tensors[details["index"]].shape = details["shape"]
        for index, info in zip(graph.outputs, self.outputs, strict=True):
            graph.tensors[index].shape = list(info.shape)
        for tensor in graph.tensors:
            tensor.shapeSignature = None
        return model


def is_trained_model(source: Any) -> bool:
    """Returns whether `source` is a Keras model or a SavedModel, and not a .tflite file."""
    if isinstance(source, str | os.PathLike):
        return Path(source).is_dir() or Path(source).suffix.lower() == ".keras"
    return not isinstance(source, bytes | bytearray)


def load_classifier(
    source: Any,
    name: str,
    fitted: Callable[[Sizes], Fit],
    examples: Callable[[Fit], Iterable[np.ndarray]] | None,
    *,
    gets_features: bool,
) -> Classifier:
    """Loads a classifier, and converts it if it is a trained model.

    `fitted` says how an input of given sizes is fed. With `examples` of that input, a trained model is quantized.

    With `gets_features`, a model that has a front end of its own is refused.
    """
    if is_trained := is_trained_model(source):
        require("tensorflow", extra="convert", purpose="Converting a classifier")
        from .trained import to_tflite

        content = to_tflite(source, name, fitted, examples, gets_features=gets_features)
    else:
        content = bytes(source) if isinstance(source, bytes | bytearray) else read_bytes(source, limit=MAX_MODEL_BYTES)
    if content[4:8] != b"TFL3":
        raise MelError(f"{name} is not a .tflite file, a .keras file or a SavedModel folder.")
    if gets_features and not is_trained:
        _check_takes_features(content, name)
    try:
        # The interpreter checks the file's structure, so it goes first.
        session = IsolatedSession(content)
        inputs, outputs = flatbuffer.inputs_and_outputs(content)
        model = serializer.unpack(content)
    except (MelError, struct.error, ValueError, TypeError, LookupError) as error:
        raise MelError(f"{name} is damaged, or has ops that are not builtin. {error}") from None
    wanted = _only_input(inputs, name)
    if odd := [info.name for info in outputs if info.dtype == "unsupported"]:
        raise MelError(f"{name}'s output {odd[0]} has a type that scores cannot have. Cast it to float32.")
    dynamic = model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]].shapeSignature
    fit = fitted([None if size < 0 else int(size) for size in (wanted.shape if dynamic is None else dynamic)])
    results, names = session.run([np.zeros(fit.shape, wanted.dtype)]), _output_names(model, outputs)
    outputs = tuple(replace(info, name=n, shape=x.shape) for info, n, x in zip(outputs, names, results, strict=True))
    return Classifier(name, content, fit, replace(wanted, shape=fit.shape), outputs, is_trained)


def _check_takes_features(content: bytes, name: str) -> None:
    with suppress(struct.error, ValueError):
        if flatbuffer.metadata_span(content, METADATA_ENTRY):
            raise MelError(
                f"{name} is from tflite-mel, and takes audio. Give join one front end, and then the classifiers alone."
            )
    if has_front_end(content):
        raise MelError(
            f"{name} has a front end inside, so it takes audio and not features. It needs no join: run it as it is. "
            "To see whether ours can take its front end's place, run: tflite-mel inspect"
        )


def _only_input(inputs: Sequence[TensorInfo], name: str) -> TensorInfo:
    if len(inputs) != 1:
        names = ", ".join(info.name for info in inputs)
        raise MelError(f"{name} has {len(inputs)} inputs ({names}). It must have one, for the features.")
    if inputs[0].dtype != "float32" and not (inputs[0].scale and inputs[0].dtype in ("int8", "uint8", "int16")):
        raise MelError(f"{name}'s input is plain {inputs[0].dtype}. It must be float32, or quantized.")
    return inputs[0]


def _output_names(model: schema.ModelT, outputs: Sequence[TensorInfo]) -> list[str]:
    """Returns the names of the outputs in the classifier's signature, which may differ from its tensors' names."""
    signatures = [signature for signature in model.signatureDefs or [] if signature.subgraphIndex == 0]
    by_tensor = {entry.tensorIndex: entry.name.decode() for each in signatures[:1] for entry in each.outputs}
    tensors = zip(model.subgraphs[0].outputs, outputs, strict=True)
    return [by_tensor.get(index) or info.name or f"output_{n}" for n, (index, info) in enumerate(tensors)]
