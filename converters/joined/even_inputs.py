"""Evens out the features that a dense layer takes, so that one int8 scale suits them all.

The mean of the first MFCC may be -500 and vary by 100, where a later one varies by 3. Each feature is standardised in
float, and the layer's weights undo that, so the float network gives what it did.
"""

from collections.abc import Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.runtime.sessions import open_session

from ..tflite import operators, serializer
from ..tflite.assembly import between

#: Fewer examples say too little of each feature's range.
_FEWEST_EXAMPLES = 10
#: Features are evened out if the usual one then gets this many times the steps.
_LEAST_GAIN = 2


def even_out(model: schema.ModelT, layers: Sequence[schema.OperatorT], examples: Sequence[list[np.ndarray]]) -> None:
    """Standardises the input of these dense layers, where that helps."""
    graph = model.subgraphs[0]
    given = operators.tensor_indices(graph.inputs)
    for index in dict.fromkeys(int(op.inputs[0]) for op in layers):
        readers = [op for op in layers if op.inputs[0] == index]
        shape = operators.info_of(graph.tensors[index]).shape
        is_one_row = all(_values(model, op.inputs[1]).shape[1] == shape[-1] == np.prod(shape) for op in readers)
        if not is_one_row or len(examples) < _FEWEST_EXAMPLES:
            continue
        if index in given:
            rows = np.array([inputs[given.index(index)].ravel() for inputs in examples], float)
        else:
            session = open_session(serializer.serialize(between(model, given, [index])))
            rows = np.array([session.run(inputs)[0].ravel() for inputs in examples], float)
        if not np.isfinite(rows).all() or not (usual := np.median(rows.std(0))):
            continue
        mean, deviation = rows.mean(0).astype(np.float32), np.maximum(rows.std(0), usual / 1000)
        if np.ptp(np.append(rows, 0)) / usual < _LEAST_GAIN * np.ptp((rows - mean) / deviation):
            continue
        centred, even = (operators.add_tensor(model, shape, "float32") for _ in range(2))
        ops = [
            operators.new_operator(model, "SUB", [index, _added(model, mean)], centred, schema.SubOptionsT()),
            operators.new_operator(model, "MUL", [centred, _added(model, 1 / deviation)], even, schema.MulOptionsT()),
        ]
        place = graph.operators.index(readers[0])
        graph.operators[place:place] = ops
        for op in readers:
            weights, bias = (_values(model, n) if n >= 0 else np.zeros(1) for n in [*op.inputs, -1][1:3])
            op.inputs = [even, _added(model, weights * deviation), _added(model, bias + weights @ mean)]


def _values(model: schema.ModelT, index: int) -> np.ndarray:
    tensor = model.subgraphs[0].tensors[index]
    values = np.frombuffer(serializer.buffer_bytes(model, tensor.buffer), np.float32)
    return values.reshape(operators.info_of(tensor).shape).astype(float)


def _added(model: schema.ModelT, values: np.ndarray) -> int:
    return operators.add_constant(model, values.astype(np.float32))
