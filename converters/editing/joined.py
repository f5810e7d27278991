"""Joins a front end and a classifier, and checks the result against the two run in turn."""

import os
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tflite_mel import signals
from tflite_mel.errors import AccuracyError, MelError, require
from tflite_mel.files.access import PathLike, read_bytes
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.isolated import IsolatedSession
from tflite_mel.runtime.model import MAX_MODEL_BYTES, Model, ModelSource, with_checksum

from ..tflite import operators, packing
from . import metadata, splice
from .shapes import fitted_shape, warn_of_frames_as_batch

#: As shares of the scores' range. A quantized classifier may get a feature that was rounded the other way.
_FLOAT_TOLERANCE, _QUANTIZED_TOLERANCE = 0.001, 0.03


class JoinedModel(Model):
    """What `join` gives. `content` is the file's bytes, and `save(path)` writes it."""

    #: The largest from the two models run in turn, as a share of the scores' range.
    difference: float


def join(
    front: ModelSource,
    classifier: Any,
    *,
    labels: PathLike | Sequence[str] | None = None,
    representative_dataset: Any = None,
    output_type: Literal["float32"] | None = None,
) -> JoinedModel:
    """One model from waveform to scores.

    `front` is a model from `convert` whose features have a fixed shape. `classifier` is a .tflite file or its bytes,
    a Keras model or .keras file, or a SavedModel folder. With a `representative_dataset` of audio, one of the last
    three is quantized to int8. `labels`, a list or a file of lines, replaces those of the first output.
    `output_type="float32"` dequantizes the scores.
    """
    front = Model.load(front)
    if front.labels is not None or front.options.stream or not front.is_intact:
        raise MelError(f"{front.name} must be a front end as convert wrote it, with --seconds or --samples.")
    if output_type not in (None, "float32"):
        raise MelError(f"--output-type can only be float32, not {output_type!r}. Without it, the classifier's stays.")
    content = _classifier_bytes(classifier, front, representative_dataset)
    model, wanted, outputs = _unpack_classifier(content)
    dynamic = model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]].shapeSignature
    sizes = [None if size < 0 else int(size) for size in (wanted.shape if dynamic is None else dynamic)]
    wanted = replace(wanted, shape=fitted_shape(front, sizes))
    in_turn = _run_in_turn(front, content, wanted, outputs)
    warn_of_frames_as_batch(front, wanted.shape, in_turn[0][1][0].shape)
    all_labels = _labels(labels, content, [scores.shape for scores in in_turn[0][1]])

    names = _output_names(model, outputs)
    classifier_tensors = list(model.subgraphs[0].tensors)
    splice.splice(packing.unpack(front.content), model, front.outputs[0], wanted)
    if output_type:
        splice.dequantize_outputs(model)
    if None in sizes:
        _store_true_shapes(model)
    # The classifier is static now. MediaPipe would take a leftover -1 for a size.
    for tensor in classifier_tensors:
        tensor.shapeSignature = None
    packing.set_signature(model, ["waveform"], names)
    own = {**front.metadata, "labels": all_labels}
    own["timing"] = {**own["timing"], "whole_clip": [*front.timing.whole_clip, "the classifier"]}
    model.metadata = []
    packing.add_metadata(model, metadata.ENTRY, metadata.describe(front.timing.sample_rate, names, all_labels))
    packing.add_own_metadata(model, own)
    joined = JoinedModel(with_checksum(metadata.with_label_files(packing.serialize(model), all_labels)))

    joined.difference = _difference(joined, in_turn, outputs)
    is_float = not wanted.scale and not any(op.name == "QUANTIZE" for op in flatbuffer.operators(content))
    if not joined.difference <= (_FLOAT_TOLERANCE if is_float else _QUANTIZED_TOLERANCE):
        raise AccuracyError(
            f"The joined model differs from the two run in turn by {joined.difference:.2%} of the scores' range, so it "
            "was not written. Does the classifier keep state, or give NaN?"
        )
    return joined


def _store_true_shapes(model: schema.ModelT) -> None:
    """A classifier's unknown sizes are stored as 1. The interpreter works out what they are behind this front end."""
    interpreter = Interpreter(
        model_content=packing.serialize(model),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    tensors = model.subgraphs[0].tensors
    for details in interpreter.get_tensor_details():
        # Kernels add tensors of their own.
        if details["index"] < len(tensors):
            tensors[details["index"]].shape = details["shape"]


def _classifier_bytes(classifier: Any, front: Model, dataset: Any) -> bytes:
    is_path = isinstance(classifier, str | os.PathLike)
    if is_path and not Path(classifier).is_dir() and Path(classifier).suffix.lower() != ".keras":
        classifier = read_bytes(classifier, limit=MAX_MODEL_BYTES)
    if not isinstance(classifier, bytes | bytearray):
        require("tensorflow", extra="convert", purpose="Converting a classifier")
        from .trained import to_tflite

        return to_tflite(classifier, front, dataset)
    if classifier[4:8] != b"TFL3":
        raise MelError("The classifier is not a .tflite file, a .keras file or a SavedModel folder.")
    if dataset is not None:
        raise MelError("A .tflite classifier cannot be calibrated. Give the Keras model, or leave out --calibration.")
    return bytes(classifier)


def _unpack_classifier(content: bytes) -> tuple[schema.ModelT, TensorInfo, tuple[TensorInfo, ...]]:
    try:
        # The interpreter checks the file's structure, so it goes first.
        IsolatedSession(content)
        inputs, outputs = flatbuffer.inputs_and_outputs(content)
        model = packing.unpack(content)
    except (MelError, struct.error, ValueError, TypeError, LookupError) as error:
        raise MelError(f"The classifier is damaged, or has ops that are not builtin. {error}") from None
    if len(inputs) != 1:
        names = ", ".join(info.name for info in inputs)
        raise MelError(f"The classifier has {len(inputs)} inputs ({names}). It must have one, for the features.")
    if inputs[0].dtype != "float32" and not (inputs[0].scale and inputs[0].dtype in ("int8", "uint8", "int16")):
        raise MelError(f"The classifier's input is plain {inputs[0].dtype}. It must be float32, or quantized.")
    return model, inputs[0], outputs


def _output_names(model: schema.ModelT, outputs: Sequence[TensorInfo]) -> list[str]:
    """As the classifier's signature has them, which may differ from its tensors' names."""
    signatures = [signature for signature in model.signatureDefs or [] if signature.subgraphIndex == 0]
    by_tensor = {entry.tensorIndex: entry.name.decode() for each in signatures[:1] for entry in each.outputs}
    tensors = zip(model.subgraphs[0].outputs, outputs, strict=True)
    return [by_tensor.get(index) or info.name or f"output_{n}" for n, (index, info) in enumerate(tensors)]


def _labels(given: PathLike | Sequence[str] | None, content: bytes, shapes: list[tuple[int, ...]]) -> metadata.Labels:
    if given is None:
        return metadata.labels_in(content, len(shapes))
    labels = metadata.read_labels(given) if isinstance(given, str | os.PathLike) else [str(label) for label in given]
    if not all(len(label.splitlines()) == 1 for label in labels):
        raise MelError("Each label must be one line of text, and none may be empty.")
    if len(labels) != shapes[0][-1]:
        raise MelError(f"There are {len(labels)} labels, but the classifier gives {shapes[0][-1]} scores.")
    return [labels, *[[] for _ in shapes[1:]]]


_Runs = list[tuple[np.ndarray, list[np.ndarray]]]


def _run_in_turn(front: Model, content: bytes, wanted: TensorInfo, outputs: Sequence[TensorInfo]) -> _Runs:
    """Each built-in signal as the front end's input, with its scores."""
    first, second, runs = IsolatedSession(front.content), IsolatedSession(content), []
    (batch, samples), convert = front.inputs[0].shape, _converter(front.outputs[0], wanted)
    for signal in signals.built_in(front.timing.sample_rate, batch * samples).values():
        waveform = front.inputs[0].quantize(signal.reshape(batch, samples))
        scores = second.run([convert(first.run([waveform])[0]).reshape(wanted.shape)])
        runs.append((waveform, [info.dequantize(values) for info, values in zip(outputs, scores, strict=True)]))
    return runs


def _converter(have: TensorInfo, want: TensorInfo) -> Callable[[np.ndarray], np.ndarray]:
    """From the front end's type to the classifier's.

    The QUANTIZE op rounds some values the other way than NumPy does, and a classifier can turn a few such steps into
    several percent. So the op is run alone, and may decide each value to within a step.
    """
    if not want.scale:
        return have.dequantize
    shift = 128 * (want.dtype == "uint8")
    model = operators.empty_model()
    graph = model.subgraphs[0]
    graph.inputs = [operators.add_tensor(model, have.shape, have.dtype, have.scale, have.zero_point)]
    signed = want.dtype.removeprefix("u")
    graph.outputs = [operators.add_tensor(model, have.shape, signed, want.scale, want.zero_point - shift)]
    graph.operators = [operators.new_operator(model, "QUANTIZE", graph.inputs, graph.outputs[0])]
    session = IsolatedSession(packing.serialize(model))

    def convert(features: np.ndarray) -> np.ndarray:
        exact = want.quantize(have.dequantize(features)).astype(int)
        return np.clip(session.run([features])[0].astype(int) + shift, exact - 1, exact + 1).astype(want.dtype)

    return convert


def _difference(joined: Model, in_turn: _Runs, outputs: Sequence[TensorInfo]) -> float:
    session, shares = IsolatedSession(joined.content), []
    results = [session.run([waveform]) for waveform, _ in in_turn]
    for index, info in enumerate(joined.outputs):
        got = np.array([info.dequantize(result[index]) for result in results], np.float64)
        expected = np.array([scores[index] for _, scores in in_turn], np.float64)
        span = max(np.ptp(expected), abs(expected).max(), 255 * (outputs[index].scale or 0), 1e-30)
        shares.append(abs(got - expected).max() / span)
    return float(np.max(shares))
