"""Drops transposes that undo each other. litert-torch leaves such pairs around each one-dimensional convolution."""

import hashlib
import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ...tflite import operators, serializer


def shorten_moves(model: schema.ModelT) -> None:
    """Changes a static model, so that a run of moves which keeps the values' order is one reshape or none."""
    graph, ops = model.subgraphs[0], []
    # For each tensor that only moves made: the tensor before those moves, and where each of its values lay in that.
    origins: dict[int, tuple[int, np.ndarray]] = {}
    made: dict[tuple[int, bytes], int] = {}
    same: dict[int, int] = {}
    for op in graph.operators:
        op.inputs = [same.get(index, index) for index in operators.tensor_indices(op.inputs)]
        if (name := operators.op_name(model, op)) in ("RESHAPE", "TRANSPOSE"):
            given, result = op.inputs[0], int(op.outputs[0])
            before, after = (operators.info_of(graph.tensors[index]).shape for index in (given, result))
            source, places = origins.get(given) or (given, np.arange(math.prod(before), dtype=np.int32))
            made.setdefault((source, _key(places)), given)
            if name == "TRANSPOSE":
                order = np.frombuffer(serializer.buffer_bytes(model, graph.tensors[op.inputs[1]].buffer), np.int32)
                places = places.reshape(before).transpose(order).ravel()
            origins[result] = source, places
            earliest = made.setdefault((source, _key(places)), result)
            if earliest != result:
                if operators.info_of(graph.tensors[earliest]).shape == after:
                    same[result] = earliest
                shape = operators.add_constant(model, np.array(after, np.int32))
                op = operators.new_operator(model, "RESHAPE", [earliest, shape], result)
        ops.append(op)
    graph.operators = ops


def _key(places: np.ndarray) -> bytes:
    return hashlib.blake2b(places.tobytes()).digest()
