"""Turns a graph into the bytes that we ship: small, aligned, named, and carrying its Spec."""

import copy
import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.ir.clips import clips_of
from tflite_mel.ir.timing import StreamLayout
from tflite_mel.runtime.model import CHECKSUM_ENTRY, METADATA_ENTRY, Model, Options, with_checksum
from tflite_mel.spec import Spec

INPUT_NAMES = ("waveform", "state")
OUTPUT_NAMES = ("features", "next_state")
_FORMAT_2_AXES = ("bands_first", "channel_axis")
_FORMAT_3_TIMING_KEYS = ("samples_multiple", "samples_least")
_FORMAT_4_OPTIONS = ("input_rate", "channels")
_FORMAT_4_STREAM_KEYS = ("resampler_index", "warm_up_calls")
_FORMAT_1_STREAM_KEYS = ("history", "warm_up_frames", "preemphasis", "delay")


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
        """Works on a copy, so that the model stays as it is. Lists become arrays, which the builder shares."""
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
    """A file as objects that can be changed."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    for buffer in model.buffers:
        # Some converters put the weights after the flatbuffer.
        if buffer.offset > 1:
            buffer.data = memoryview(content)[buffer.offset : buffer.offset + buffer.size]
    return model


def buffer_bytes(model: schema.ModelT, index: int) -> bytes:
    """Empty for a tensor that is not a constant."""
    return bytes(_view(model, index))


def buffer_size(model: schema.ModelT, index: int) -> int:
    """In bytes."""
    return len(_view(model, index))


def _view(model: schema.ModelT, index: int) -> memoryview:
    data = model.buffers[index].data
    return memoryview(b"" if data is None else data)


def add_buffer(model: schema.ModelT, data: bytes) -> int:
    """Gives its index."""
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
    """Equal constants share one buffer, and buffers that nothing uses are left out."""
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


def package(model: schema.ModelT, spec: Spec, options: Options, stream: StreamLayout | None) -> Model:
    """Names the graph's inputs and outputs, and adds its metadata."""
    graph = model.subgraphs[0]
    for names, indices in ((INPUT_NAMES, graph.inputs), (OUTPUT_NAMES, graph.outputs)):
        for name, index in zip(names, indices, strict=False):
            graph.tensors[index].name = name
    set_signature(model, INPUT_NAMES, OUTPUT_NAMES)
    add_own_metadata(model, describe(spec, options, stream))
    return Model(with_checksum(serialize(model)))


def describe(spec: Spec, options: Options, stream: StreamLayout | None) -> dict[str, Any]:
    """In format 1 wherever a reader of that format would run the model rightly. docs/model-file.md has the keys."""
    graph = spec.graph
    is_score_stream = bool(stream and stream.warm_up_calls is not None)
    audio = options.input_format(spec.sample_rate)
    is_format_4 = is_score_stream or not audio.is_plain
    clips = None if options.stream else clips_of(graph, options.samples, audio)
    chosen = {key: value for key, value in asdict(options).items() if key != "clipped_codes" or value is not None}
    metadata: dict[str, Any] = {
        "format": 1,
        "spec": spec.to_dict(),
        "options": {key: value for key, value in chosen.items() if key not in _FORMAT_4_OPTIONS},
        "timing": {key: value for key, value in asdict(graph.timing).items() if key not in _FORMAT_3_TIMING_KEYS},
        "stream": stream and {key: value for key, value in asdict(stream).items() if key in _FORMAT_1_STREAM_KEYS},
        "clip_step": clips and clips.step,
        "clip_reach": clips and clips.reach,
    }
    is_new_stream = stream and (
        graph.has_patches or not stream.history or stream.extrapolates or stream.overrun_index is not None
    )
    # An older reader would count such steps wrongly, or misplace their values.
    is_format_3 = bool(graph.output.node.grid.roundings or graph.timing.rounding) or not graph.layout.is_plain
    is_format_3 |= is_format_4
    if spec.version > 1 or is_new_stream or is_format_3:
        layout = {key: value for key, value in asdict(graph.layout).items() if is_format_3 or key in _FORMAT_2_AXES}
        layout |= {"frame_hop": graph.frame_hop, "has_fixed_steps": bool(graph.output.node.grid.fixed)}
        metadata |= {"format": 2, "layout": layout}
        metadata["stream"] = stream and {k: v for k, v in asdict(stream).items() if k not in _FORMAT_4_STREAM_KEYS}
    if is_format_3:
        metadata |= {"format": 3, "timing": asdict(graph.timing)}
    if is_format_4:
        metadata |= {"format": 4, "options": chosen, "stream": stream and asdict(stream)}
    return metadata


def add_own_metadata(model: schema.ModelT, metadata: dict[str, Any]) -> None:
    """Adds our entry, and room for the checksum, which `with_checksum` fills in once the bytes are final."""
    add_metadata(model, METADATA_ENTRY, json.dumps(metadata, separators=(",", ":")).encode())
    # The placeholder must differ from every constant, or the two would share a buffer.
    taken = {buffer_bytes(model, index) for index in range(len(model.buffers))}
    placeholder = next(data for n in range(len(taken) + 1) if (data := np.uint32(n).tobytes()) not in taken)
    add_metadata(model, CHECKSUM_ENTRY, placeholder)
