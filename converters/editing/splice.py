"""Puts a front end's ops before a classifier's, in the classifier's own graph."""

from collections.abc import Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.runtime.flatbuffer import TensorInfo

from ..tflite import operators


def splice(front: schema.ModelT, model: schema.ModelT, features: TensorInfo, wanted: TensorInfo) -> None:
    """Changes `model`, the classifier. Its own tensors, weights and other subgraphs stay as they are."""
    graph, source = model.subgraphs[0], front.subgraphs[0]
    first_tensor = len(graph.tensors)

    def moved(indices: Sequence[int]) -> list[int]:
        return [int(index) + first_tensor if index >= 0 else -1 for index in indices]

    for tensor in source.tensors:
        tensor.buffer += len(model.buffers)
    for op in source.operators:
        op.opcodeIndex += len(model.operatorCodes)
        op.inputs, op.outputs = moved(op.inputs), moved(op.outputs)
    graph.tensors += source.tensors
    model.buffers += front.buffers
    model.operatorCodes += front.operatorCodes

    glue, [x] = [], moved(source.outputs)
    for step in _conversions(features, wanted):
        converted = operators.add_tensor(model, features.shape, step.dtype, step.scale, step.zero_point)
        glue.append(operators.new_operator(model, "QUANTIZE" if step.scale else "DEQUANTIZE", [x], converted))
        x = converted
    shape = operators.add_constant(model, np.array(wanted.shape, np.int32))
    glue.append(operators.new_operator(model, "RESHAPE", [x, shape], int(graph.inputs[0])))
    graph.operators = [*source.operators, *glue, *graph.operators]
    graph.inputs = moved(source.inputs)


def _conversions(have: TensorInfo, want: TensorInfo) -> list[TensorInfo]:
    if (have.dtype, have.scale, have.zero_point) == (want.dtype, want.scale, want.zero_point):
        return []
    if want.dtype == "uint8":
        # Not every runtime quantizes straight to uint8, but all can shift int8 to it.
        return [TensorInfo("", (), "int8", want.scale, want.zero_point - 128), want]
    return [want]


def dequantize_outputs(model: schema.ModelT) -> None:
    """Makes each quantized output float32."""
    graph, outputs = model.subgraphs[0], []
    for index in map(int, graph.outputs):
        tensor = graph.tensors[index]
        if tensor.quantization and tensor.quantization.scale is not None:
            outputs.append(operators.add_tensor(model, tensor.shape, "float32"))
            graph.tensors[outputs[-1]].name, tensor.name = tensor.name, None
            graph.operators.append(operators.new_operator(model, "DEQUANTIZE", [index], outputs[-1]))
        else:
            outputs.append(index)
    graph.outputs = outputs


def without_front_end(model: schema.ModelT) -> None:
    """Undoes `splice`, but for the ops that fit the features to the classifier. The features become the input."""
    graph = model.subgraphs[0]
    # The front end's ops come first, so a tensor of the classifier's with the same name does not mislead.
    last = next(n for n, op in enumerate(graph.operators) if graph.tensors[op.outputs[0]].name == b"features")
    graph.inputs, graph.operators = [graph.operators[last].outputs[0]], graph.operators[last + 1 :]
    lists = [(graph, "inputs"), (graph, "outputs")]
    lists += [(op, key) for op in graph.operators for key in ("inputs", "outputs", "intermediates")]
    lists = [(owner, key) for owner, key in lists if getattr(owner, key) is not None]
    used = sorted({int(index) for owner, key in lists for index in getattr(owner, key)} - {-1})
    indices = {old: new for new, old in enumerate(used)}
    for owner, key in lists:
        setattr(owner, key, [indices.get(int(old), -1) for old in getattr(owner, key)])
    graph.tensors, model.metadata, model.signatureDefs = [graph.tensors[old] for old in used], [], []
