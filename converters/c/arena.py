"""The memory that TFLite Micro needs for a model."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.errors import MelError
from tflite_mel.runtime.isolated import IsolatedSession
from tflite_mel.runtime.sessions import AMPLE_ARENA

from ..tflite import operators, serializer

_ALIGNMENT = 16
# What the interpreter keeps on a 64-bit host, rounded well up: for itself, for each tensor and for each op.
_FIXED_BYTES, _TENSOR_BYTES, _OP_BYTES = 4096, 64, 256
#: A convolution keeps a multiplier and a shift for each output channel, even in float.
_CHANNEL_BYTES = 8
_MARGIN = 1.25


def measured_arena(content: bytes) -> int:
    """Returns the smallest arena that the model loads in, to within 1%. It needs the `micro` extra.

    TFLite Micro's own report can be too low, since it leaves out the memory that planning takes. Each try has a
    process of its own, because too small an arena can crash it.
    """
    too_small, enough = 1024, AMPLE_ARENA
    while enough > 1.01 * too_small + _ALIGNMENT:
        size = _aligned(math.sqrt(too_small * enough))
        try:
            IsolatedSession(content, "micro", arena_bytes=size)
            enough = size
        except MelError:
            too_small = size
    return enough


def estimated_arena(content: bytes) -> int:
    """Returns more bytes than the model needs, from the tensors that are in use at the same time."""
    model = serializer.unpack(content)
    kept, activations = _FIXED_BYTES, 0
    for graph in model.subgraphs:
        sizes = [_aligned(np.prod(x.shape) * np.dtype(operators.type_name(x)).itemsize) for x in graph.tensors]
        # The first and the last op at which each tensor must be in memory.
        spans = {int(index): [0, len(graph.operators)] for index in [*graph.inputs, *graph.outputs]}
        for step, op in enumerate(graph.operators):
            name = operators.op_name(model, op)
            for index in map(int, op.outputs):
                spans.setdefault(index, [step, step])
            for index in spans.keys() & map(int, op.inputs):
                spans[index][1] = max(spans[index][1], step)
            kept += _OP_BYTES
            if "CONV" in name:
                kept += _CHANNEL_BYTES * int(graph.tensors[op.outputs[0]].shape[-1])
            if name == "BATCH_MATMUL":
                # It keeps a copy of each operand that it must transpose.
                left, right = (sizes[index] for index in op.inputs)
                options = op.builtinOptions or schema.BatchMatMulOptionsT()
                kept += _OP_BYTES + (left if options.adjX else 0) + (0 if options.adjY else right)
        kept += _TENSOR_BYTES * len(sizes)
        activations += _packed([(sizes[index], *span) for index, span in spans.items()])
    return _aligned(_MARGIN * (kept + activations))


def _packed(buffers: list[tuple[int, ...]]) -> int:
    """Places (size, first use, last use) as TFLite Micro does: the largest first, at the lowest free offset."""
    placed: list[tuple[int, int, int, int]] = []
    for size, first, last in sorted(buffers, reverse=True):
        offset = 0
        for start, end, other_first, other_last in sorted(placed):
            if other_first <= last and first <= other_last and start < offset + size:
                offset = max(offset, end)
        placed.append((offset, offset + size, first, last))
    return max((end for _, end, _, _ in placed), default=0)


def _aligned(size: float) -> int:
    return math.ceil(size / _ALIGNMENT) * _ALIGNMENT
