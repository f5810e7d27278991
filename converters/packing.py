"""Turns a graph into the bytes that we ship: small, aligned, named, and carrying its Spec."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tflite_mel.runtime.model import CARD_ENTRY, CHECKSUM_ENTRY, FORMAT_VERSION, Model, Options, with_checksum
from tflite_mel.spec import Spec, geometry
from tflite_mel.timing import StreamLayout

INPUT_NAMES = ("waveform", "state")
OUTPUT_NAMES = ("features", "next_state")


class _AlignedBuffer(schema.BufferT):
    """TFLite Micro reads weights where they lie, and its kernels expect them on 16-byte boundaries."""

    def __init__(self, data: bytes) -> None:
        super().__init__()
        self.data = data

    def Pack(self, builder: flatbuffers.Builder) -> int:
        if self.data:
            builder.Prep(16, len(self.data))
            vector = builder.CreateByteVector(self.data)
        schema.BufferStart(builder)
        if self.data:
            schema.BufferAddData(builder, vector)
        return schema.BufferEnd(builder)


def unpack(content: bytes) -> schema.ModelT:
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    for buffer in model.buffers:
        # Some converters put the weights after the flatbuffer.
        if buffer.offset > 1:
            buffer.data = content[buffer.offset : buffer.offset + buffer.size]
    return model


def buffer_bytes(model: schema.ModelT, index: int) -> bytes:
    data = model.buffers[index].data
    return b"" if data is None else bytes(data)


def add_buffer(model: schema.ModelT, data: bytes) -> int:
    model.buffers.append(_AlignedBuffer(data))
    return len(model.buffers) - 1


def add_metadata(model: schema.ModelT, name: str, data: bytes) -> None:
    entry = schema.MetadataT(name=name, buffer=add_buffer(model, data))
    model.metadata = [*(model.metadata or []), entry]


def set_signature(model: schema.ModelT, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    graph = model.subgraphs[0]
    maps = [
        [schema.TensorMapT(name=name, tensorIndex=int(index)) for name, index in zip(names, indices, strict=False)]
        for names, indices in ((inputs, graph.inputs), (outputs, graph.outputs))
    ]
    model.signatureDefs = [schema.SignatureDefT(inputs=maps[0], outputs=maps[1], signatureKey="serving_default")]


def serialize(model: schema.ModelT) -> bytes:
    """Equal constants share one buffer, and buffers that nothing uses are left out."""
    indices = {b"": 0}
    for owner in [*(tensor for graph in model.subgraphs for tensor in graph.tensors), *(model.metadata or [])]:
        owner.buffer = indices.setdefault(buffer_bytes(model, owner.buffer), len(indices))
    model.buffers = [_AlignedBuffer(data) for data in indices]
    model.metadataBuffer = None
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def store_valid_shapes(model: schema.ModelT, input_shape: Sequence[int]) -> None:
    """The converter stores 1 for an unknown size. That is too short for a frame, so the file would not allocate."""
    graph = model.subgraphs[0]
    graph.tensors[graph.inputs[0]].shape = list(input_shape)
    interpreter = Interpreter(
        model_content=serialize(model),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    for index, tensor in enumerate(graph.tensors):
        tensor.shape = interpreter._get_tensor_details(index, 0)["shape"]


def package(model: schema.ModelT, spec: Spec, options: Options, stream: StreamLayout | None) -> Model:
    graph = model.subgraphs[0]
    # The converter's names for inner tensors can outweigh the weights.
    for tensor in graph.tensors:
        tensor.name = None
        if tensor.quantization and tensor.quantization.scale is None:
            tensor.quantization = None
    for names, indices in ((INPUT_NAMES, graph.inputs), (OUTPUT_NAMES, graph.outputs)):
        for name, index in zip(names, indices, strict=False):
            graph.tensors[index].name = name
    set_signature(model, INPUT_NAMES, OUTPUT_NAMES)

    card: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "spec": spec.to_dict(),
        "options": asdict(options),
        "timing": asdict(geometry.timing(spec)),
        "stream": asdict(stream) if stream else None,
    }
    model.description = "tflite-mel"
    model.metadata = [entry for entry in model.metadata or [] if entry.name == b"min_runtime_version"]
    add_card(model, card)
    return Model(with_checksum(serialize(model)))


def add_card(model: schema.ModelT, card: dict[str, Any]) -> None:
    """And room for the checksum, which `with_checksum` fills in once the bytes are final."""
    add_metadata(model, CARD_ENTRY, json.dumps(card, separators=(",", ":")).encode())
    # The placeholder must differ from every constant, or the two would share a buffer.
    taken = {buffer_bytes(model, index) for index in range(len(model.buffers))}
    placeholder = next(data for n in range(len(taken) + 1) if (data := np.uint32(n).tobytes()) not in taken)
    add_metadata(model, CHECKSUM_ENTRY, placeholder)
