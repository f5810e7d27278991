"""One classifier of a chain: its file, and how what comes before it is fed to it."""

import math
import os
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tflite_mel.errors import MelError, require
from tflite_mel.files.access import read_bytes
from tflite_mel.runtime import flatbuffer, onnx_file
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.isolated import IsolatedSession
from tflite_mel.runtime.model import MAX_MODEL_BYTES, METADATA_ENTRY

from ..network.state_inputs import state_order
from ..network.time_axis import RESHAPES
from ..tflite import operators, serializer, standard_metadata
from .first_layers import FirstLayers, first_layers
from .inner_front_end import has_front_end
from .quantizer import quantized
from .shapes import Fit, Fitted, unpaired_inputs_error

_KEEP_VALUES = {"DEQUANTIZE", "QUANTIZE", *RESHAPES}


@dataclass(frozen=True)
class Classifier:
    """One classifier of a chain, with the shapes that it has there."""

    #: As messages call it.
    name: str
    content: bytes
    fit: Fit
    input: TensorInfo
    outputs: tuple[TensorInfo, ...]
    #: Whether it was made here from a trained model, and so takes the features' real values.
    is_trained: bool
    #: The positions of the file's inputs, with the features first. Each of the others is a state.
    input_order: Sequence[int]
    #: The positions of its outputs: those in `outputs`, and then the next value of each state.
    output_order: Sequence[int]
    #: The classifier as it was before `join` quantized it.
    in_float: "Classifier | None" = None
    #: What the values are multiplied by before they are quantized for it.
    gain: float = 1.0

    @property
    def is_float(self) -> bool:
        """Whether the classifier rounds nothing to integers."""
        return not self.input.scale and not any(op.name == "QUANTIZE" for op in flatbuffer.operators(self.content))

    @property
    def state_note(self) -> str | None:
        """A line that says which output each state takes, if their shapes leave a choice."""
        inputs, outputs = _ends(self.content, serializer.unpack(self.content))
        pairs = [*zip(self.input_order[1:], self.output_order[len(self.outputs) :], strict=True)]
        shapes = [info.shape for info in outputs]
        if all(shapes.count(outputs[new].shape) == 1 for _, new in pairs):
            return None
        listed = ", ".join(f"{inputs[old].name} from {outputs[new].name}" for old, new in pairs)
        return (
            f"{self.name}'s states get their next values thus: {listed}. To pair others, name them as in h and h_out."
        )

    @property
    def highest_score(self) -> float:
        """The highest value that the first output can have, which is infinite if nothing is known to limit it."""
        model, info = self.static_model(), self.outputs[0]
        tensor, highest = int(model.subgraphs[0].outputs[0]), info.value_range[1] if info.scale else math.inf
        for op in reversed(model.subgraphs[0].operators or []):
            if tensor in operators.tensor_indices(op.outputs):
                if (name := operators.op_name(model, op)) not in _KEEP_VALUES:
                    return min(highest, 1.0) if name in ("LOGISTIC", "SOFTMAX") else highest
                tensor = int(op.inputs[0])
        return highest

    @property
    def labels(self) -> standard_metadata.Labels:
        """The labels that the file has for each output."""
        own = standard_metadata.labels_in(self.content, len(self.output_order))
        return [own[position] for position in self.output_order[: len(self.outputs)]]

    def first_layers(self) -> FirstLayers:
        """Returns what the first ops show of the features that the classifier was trained on."""
        return first_layers(self.static_model())

    def static_model(self) -> schema.ModelT:
        """Returns the model with no unknown size, and with its inputs and outputs in our order.

        MediaPipe would take a leftover -1 for a size, and TFLite Micro cannot resize.
        """
        model = serializer.unpack(self.content)
        graph = model.subgraphs[0]
        graph.inputs = [int(graph.inputs[position]) for position in self.input_order]
        graph.outputs = [int(graph.outputs[position]) for position in self.output_order]
        # With an open size, the stored shapes need not be those of any call.
        if any(tensor.shapeSignature is not None and -1 in tensor.shapeSignature for tensor in graph.tensors):
            kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            interpreter = Interpreter(model_content=self.content, experimental_op_resolver_type=kernels)
            interpreter.resize_tensor_input(graph.inputs[0], self.input.shape)
            interpreter.allocate_tensors()
            for details in interpreter.get_input_details():
                interpreter.set_tensor(details["index"], np.zeros(details["shape"], details["dtype"]))
            interpreter.invoke()
            for details in interpreter.get_tensor_details():
                # Kernels add tensors of their own.
                if details["index"] < len(graph.tensors):
                    graph.tensors[details["index"]].shape = details["shape"]
        for index, info in zip(graph.outputs, self.outputs, strict=False):
            graph.tensors[index].shape = list(info.shape)
        for tensor in graph.tensors:
            tensor.shapeSignature = None
        return model


class OwnNetwork(bytes):
    """A float .tflite that was cut from a whole model. `join` takes on trust that it suits the features."""


def is_trained_model(source: Any) -> bool:
    """Returns whether `source` is a Keras model or a SavedModel, and not a .tflite file."""
    if isinstance(source, str | os.PathLike):
        return Path(source).is_dir() or Path(source).suffix.lower() == ".keras"
    return not isinstance(source, bytes | bytearray)


def load_classifier(
    source: Any,
    name: str,
    fitted: Fitted,
    examples: Callable[[Classifier], Sequence[list[np.ndarray]]] | None,
    *,
    gets_features: bool,
    gets_floats: bool,
) -> Classifier:
    """Loads a classifier, and converts it if it is a trained model.

    With `examples`, which gives the inputs of some calls of the float classifier, it is quantized.
    With `gets_floats`, the scaling at the start of a .tflite file then stays in float.
    With `gets_features`, a model that has a front end of its own is refused.
    """
    if is_trained_model(source):
        require("tensorflow", extra="convert", purpose="Converting a classifier")
        from .trained import TrainedModel

        trained = TrainedModel(source, name, fitted, gets_features=gets_features)
        plain = _described(trained.to_tflite(), name, fitted, is_trained=True)
        if not examples:
            return plain
        return replace(_described(trained.to_tflite(examples(plain)), name, fitted, is_trained=True), in_float=plain)
    content = bytes(source) if isinstance(source, bytes | bytearray) else read_bytes(source, limit=MAX_MODEL_BYTES)
    if onnx_file.is_onnx(content):
        raise MelError(
            f"{name} is ONNX, but the front end is a .tflite file, and one model cannot mix formats. Convert the front "
            "end with -o FILE.onnx."
        )
    if content[4:8] != b"TFL3":
        raise MelError(f"{name} is not a .tflite file, a .keras file or a SavedModel folder.")
    if gets_features and not isinstance(source, OwnNetwork):
        _check_takes_features(content, name)
    plain = _described(content, name, fitted, is_trained=isinstance(source, OwnNetwork))
    if not examples:
        return plain
    if not plain.is_float:
        raise MelError(f"{name} is quantized already. Leave out --calibration.")
    inputs = [[each[position] for position in plain.input_order] for each in examples(plain)]
    in_int8 = quantized(plain.static_model(), inputs, starts_in_float=gets_floats)
    return replace(_described(in_int8, name, fitted, is_trained=True), in_float=plain)


def _described(content: bytes, name: str, fitted: Fitted, *, is_trained: bool) -> Classifier:
    try:
        # The interpreter checks the file's structure, so it goes first.
        session = IsolatedSession(content)
        inputs, outputs = _ends(content, model := serializer.unpack(content))
    except (MelError, struct.error, ValueError, TypeError, LookupError) as error:
        raise MelError(f"{name} is damaged, or has ops that are not builtin. {error}") from None
    if not (order := state_order(model, inputs, outputs)):
        raise unpaired_inputs_error(name, [(info.name, info.shape) for info in inputs])
    (features, *states), output_order = order
    wanted = inputs[features]
    if wanted.dtype != "float32" and not (wanted.scale and wanted.dtype in ("int8", "uint8", "int16")):
        raise MelError(f"{name}'s input is plain {wanted.dtype}. It must be float32, or quantized.")
    if odd := [info.name for info in outputs if info.dtype == "unsupported"]:
        raise MelError(f"{name}'s output {odd[0]} has a type that scores cannot have. Cast it to float32.")
    dynamic = model.subgraphs[0].tensors[model.subgraphs[0].inputs[features]].shapeSignature
    sizes = [None if size < 0 else int(size) for size in (wanted.shape if dynamic is None else dynamic)]
    fit = fitted(sizes, bool(states))
    wanted = inputs[features] = replace(wanted, shape=fit.shape)
    results = session.run([np.zeros(info.shape, info.dtype) for info in inputs])
    scores = [replace(outputs[n], shape=results[n].shape) for n in output_order[: len(outputs) - len(states)]]
    return Classifier(name, content, fit, wanted, tuple(scores), is_trained, *order)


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


def _ends(content: bytes, model: schema.ModelT) -> list[list[TensorInfo]]:
    """Returns the inputs and the outputs with their names in the signature, which may differ from the tensors' own."""
    signatures, ends = [signature for signature in model.signatureDefs or [] if signature.subgraphIndex == 0], []
    for role, tensors in zip(("input", "output"), flatbuffer.inputs_and_outputs(content), strict=True):
        entries = [entry for each in signatures[:1] for entry in getattr(each, f"{role}s") or []]
        by_tensor = {entry.tensorIndex: entry.name.decode() for entry in entries}
        names = [by_tensor.get(getattr(model.subgraphs[0], f"{role}s")[n]) for n in range(len(tensors))]
        ends.append([replace(info, name=names[n] or info.name or f"{role}_{n}") for n, info in enumerate(tensors)])
    return ends
