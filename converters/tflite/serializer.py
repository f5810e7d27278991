"""Reads a .tflite file into objects that can be changed, and writes those as small, aligned bytes."""

import copy
import hashlib
from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


class _AlignedBuffer(schema.BufferT):
    """TFLite Micro reads weights where they lie, and its kernels expect them on 16-byte boundaries."""

    def __init__(self, data: bytes | memoryview) -> None:
        super().__init__()
        self.data = data

    def Pack(self, builder: flatbuffers.Builder) -> int:
        if self.data:
            builder.Prep(16, len(self.data))
            # CreateByteVector would need a copy of the data.
            builder.StartVector(1, len(self.data), 1)
            builder.head -= len(self.data)
            memoryview(builder.Bytes)[builder.head : builder.head + len(self.data)] = self.data
            vector = builder.EndVector()
        schema.BufferStart(builder)
        if self.data:
            schema.BufferAddData(builder, vector)
        return schema.BufferEnd(builder)


class _SharingBuilder(flatbuffers.Builder):
    """Writes each distinct array once, however many tensors have it as their shape."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._arrays: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, x: np.ndarray) -> int:
        if (key := (x.dtype.str, x.tobytes())) not in self._arrays:
            self._arrays[key] = super().CreateNumpyVector(x)
        return self._arrays[key]


class _SharedTable:
    """A table that is written once, however many tensors or ops have one like it."""

    def __init__(self, table: Any, offsets: dict[Any, int]) -> None:
        self._table, self._offsets = table, offsets

    def Pack(self, builder: flatbuffers.Builder) -> int:
        if (key := _contents(self._table)) not in self._offsets:
            self._offsets[key] = self._table.Pack(builder)
        return self._offsets[key]


def _contents(value: Any) -> Any:
    """Returns a key that is equal for equal tables."""
    if isinstance(value, _SharedTable):
        return _contents(value._table)
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(_contents, value))
    return (type(value), *map(_contents, vars(value).values())) if hasattr(value, "Pack") else value


def _with_shared_tables(graph: schema.SubGraphT, offsets: dict[Any, int]) -> schema.SubGraphT:
    def sharing(table: Any, **fields: Any) -> Any:
        """Returns a shared copy of `table`, in which lists are arrays, since the builder shares only those."""
        table = copy.copy(table)
        vars(table).update(fields)
        for key, dtype in (("shape", np.int32), ("zeroPoint", np.int64)):
            if isinstance(getattr(table, key, None), list):
                setattr(table, key, np.array(getattr(table, key), dtype))
        return _SharedTable(table, offsets)

    def operator(op: schema.OperatorT) -> schema.OperatorT:
        op = copy.copy(op)
        op.builtinOptions = op.builtinOptions and sharing(op.builtinOptions)
        return op

    shared = copy.copy(graph)
    shared.tensors = [sharing(x, quantization=x.quantization and sharing(x.quantization)) for x in graph.tensors or []]
    shared.operators = [operator(op) for op in graph.operators or []]
    return shared


def unpack(content: bytes) -> schema.ModelT:
    """Returns the tables of a .tflite file as objects that can be changed. The weights are not copied."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    for buffer in model.buffers:
        # Some converters put the weights after the flatbuffer.
        if buffer.offset > 1:
            buffer.data = memoryview(content)[buffer.offset : buffer.offset + buffer.size]
    return model


def buffer_bytes(model: schema.ModelT, index: int) -> bytes:
    """Returns the content of a buffer, which is empty if its tensor is not a constant."""
    return bytes(_view(model, index))


def buffer_size(model: schema.ModelT, index: int) -> int:
    """Returns the size of a buffer in bytes."""
    return len(_view(model, index))


def _view(model: schema.ModelT, index: int) -> memoryview:
    data = model.buffers[index].data
    return memoryview(b"" if data is None else data)


def add_buffer(model: schema.ModelT, data: bytes) -> int:
    """Adds a buffer that holds `data`, and returns its index."""
    model.buffers.append(_AlignedBuffer(data))
    return len(model.buffers) - 1


def add_metadata(model: schema.ModelT, name: str, data: bytes) -> None:
    """Adds a named entry to the file."""
    entry = schema.MetadataT(name=name, buffer=add_buffer(model, data))
    model.metadata = [*(model.metadata or []), entry]


def set_signature(model: schema.ModelT, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Makes `serving_default` the only signature, with these names."""
    graph = model.subgraphs[0]
    maps = [
        [schema.TensorMapT(name=name, tensorIndex=int(index)) for name, index in zip(names, indices, strict=False)]
        for names, indices in ((inputs, graph.inputs), (outputs, graph.outputs))
    ]
    model.signatureDefs = [schema.SignatureDefT(inputs=maps[0], outputs=maps[1], signatureKey="serving_default")]


def serialize(model: schema.ModelT) -> bytes:
    """Returns the bytes of the file. Equal constants share one buffer, and unused buffers are left out."""
    found = {hashlib.sha256().digest(): (0, memoryview(b""))}
    for owner in [*(tensor for graph in model.subgraphs for tensor in graph.tensors or []), *(model.metadata or [])]:
        data = _view(model, owner.buffer)
        owner.buffer, _ = found.setdefault(hashlib.sha256(data).digest(), (len(found), data))
    model.buffers = [_AlignedBuffer(data) for _, data in found.values()]
    model.metadataBuffer = None
    # With room from the start, it need not grow by copying.
    tensors = sum(len(graph.tensors or []) for graph in model.subgraphs)
    size = sum(len(data) for _, data in found.values()) + 1024 * (1 + tensors)
    builder = _SharingBuilder(min(size, flatbuffers.Builder.MAX_BUFFER_SIZE - 16) // 16 * 16)
    shared, offsets = copy.copy(model), dict[Any, int]()
    shared.subgraphs = [_with_shared_tables(graph, offsets) for graph in model.subgraphs]
    builder.Finish(shared.Pack(builder), b"TFL3")
    return bytes(memoryview(builder.Bytes)[builder.head :])
