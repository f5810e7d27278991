"""Smaller types around a float graph: float16 weights, and integers at its input and output."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.runtime.flatbuffer import TensorInfo

from . import operators, serializer

_WEIGHTED_OPS = ("FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D")
#: A smaller tensor would not pay for the op that widens it.
_FEWEST_WEIGHTS = 128


def halve_weights(model: schema.ModelT) -> None:
    """Stores matrices as float16. Scalars stay, since halving would turn a floor of 1e-10 into 0."""
    graph = model.subgraphs[0]
    weights = {int(op.inputs[1]) for op in graph.operators if operators.op_name(model, op) in _WEIGHTED_OPS}
    for index in sorted(weights):
        tensor = graph.tensors[index]
        values = np.frombuffer(serializer.buffer_bytes(model, tensor.buffer), np.float32)
        if len(values) >= _FEWEST_WEIGHTS and 1e-3 < abs(values).max() < np.finfo(np.float16).max:
            halved = operators.add_constant(model, values.astype(np.float16).reshape(tensor.shape))
            tensor.buffer = 0
            graph.operators.insert(0, operators.new_operator(model, "DEQUANTIZE", [halved], index))


def quantize_input(model: schema.ModelT, info: TensorInfo) -> None:
    """Puts an integer tensor before the first input."""
    graph = model.subgraphs[0]
    outer = _twin(model, graph.inputs[0], info)
    graph.operators.insert(0, operators.new_operator(model, "DEQUANTIZE", [outer], graph.inputs[0]))
    graph.inputs = [outer, *graph.inputs[1:]]


def quantize_output(model: schema.ModelT, info: TensorInfo) -> None:
    """Puts an integer tensor after the first output."""
    graph = model.subgraphs[0]
    outer = _twin(model, graph.outputs[0], info)
    graph.operators.append(operators.new_operator(model, "QUANTIZE", [graph.outputs[0]], outer))
    graph.outputs = [outer, *graph.outputs[1:]]


def _twin(model: schema.ModelT, index: int, info: TensorInfo) -> int:
    tensors = model.subgraphs[0].tensors
    twin = operators.add_tensor(model, tensors[index].shape, info.dtype, info.scale, info.zero_point)
    tensors[twin].shapeSignature = tensors[index].shapeSignature
    return twin
