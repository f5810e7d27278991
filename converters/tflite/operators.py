"""Writes tensors and builtin ops into a model, with the op versions that their types call for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

from tflite_mel.runtime.op_table import BUILTINS

from . import packing

_OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPE_NAMES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}


def empty_model() -> schema.ModelT:
    """With one graph that has no ops."""
    graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
    return schema.ModelT(version=3, operatorCodes=[], subgraphs=[graph], buffers=[schema.BufferT()])


def op_name(model: schema.ModelT, operator: schema.OperatorT) -> str:
    """As in TFLite's schema, such as "CONV_2D"."""
    code = model.operatorCodes[operator.opcodeIndex]
    return _OP_NAMES.get(max(code.builtinCode, code.deprecatedBuiltinCode), "UNKNOWN")


def type_name(tensor: schema.TensorT) -> str:
    """As NumPy calls it."""
    return _TYPE_NAMES.get(tensor.type, "unknown")


def add_tensor(
    model: schema.ModelT, shape: Sequence[int], dtype: str, scale: ArrayLike | None = None, zero_point: int = 0
) -> int:
    """Gives its index. Several scales go with its first axis."""
    tensor = schema.TensorT(shape=[int(n) for n in shape], type=getattr(schema.TensorType, dtype.upper()))
    if scale is not None:
        scales = np.ravel(scale).tolist()
        tensor.quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=[int(zero_point)] * len(scales))
    model.subgraphs[0].tensors.append(tensor)
    return len(model.subgraphs[0].tensors) - 1


def add_constant(model: schema.ModelT, values: np.ndarray, scale: ArrayLike | None = None, zero_point: int = 0) -> int:
    """Gives its index."""
    index = add_tensor(model, values.shape, values.dtype.name, scale, zero_point)
    model.subgraphs[0].tensors[index].buffer = packing.add_buffer(model, values.tobytes())
    return index


def new_operator(
    model: schema.ModelT, name: str, inputs: Sequence[int], output: int, options: Any = None
) -> schema.OperatorT:
    """The caller puts it into the graph's list, where it belongs."""
    builtin, version = BUILTINS[name].code, _version(name, model.subgraphs[0].tensors, inputs, output, options)
    known = [(max(code.builtinCode, code.deprecatedBuiltinCode), code.version) for code in model.operatorCodes]
    if (builtin, version) not in known:
        known.append((builtin, version))
        model.operatorCodes.append(
            schema.OperatorCodeT(deprecatedBuiltinCode=min(builtin, 127), builtinCode=builtin, version=version)
        )
    operator = schema.OperatorT(opcodeIndex=known.index((builtin, version)), inputs=list(inputs), outputs=[output])
    if options:
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        operator.builtinOptions = options
    return operator


def _version(name: str, tensors: Sequence[schema.TensorT], inputs: Sequence[int], output: int, options: Any) -> int:
    """The oldest that has all that the op uses, so that the oldest runtimes take it."""
    if name == "QUANTIZE" and type_name(tensors[output]) == "int16":
        return 2
    if name == "FULLY_CONNECTED" and options.keepNumDims and type_name(tensors[inputs[0]]) == "float32":
        return 5
    if name == "DEPTHWISE_CONV_2D" and options.dilationHFactor > 1:
        return 2
    if name == "CONV_2D" and tensors[inputs[0]].shape[3] != tensors[inputs[1]].shape[3]:
        return 6  # In groups.
    return BUILTINS[name].versions.get(type_name(tensors[inputs[name == "SPLIT"]]), 1)


def append_subgraphs(model: schema.ModelT, source: schema.ModelT, graphs: Sequence[schema.SubGraphT]) -> None:
    """Moves these graphs of another model to the end of this one's, with their constants and the codes of their ops."""
    for graph in graphs:
        for tensor in graph.tensors:
            tensor.buffer = packing.add_buffer(model, packing.buffer_bytes(source, tensor.buffer))
        for operator in graph.operators:
            operator.opcodeIndex += len(model.operatorCodes)
    model.operatorCodes += source.operatorCodes
    model.subgraphs += graphs


def remove_unused(model: schema.ModelT) -> dict[int, int]:
    """Leaves out the ops and tensors that no output needs. Gives each remaining tensor's new index."""
    graph = model.subgraphs[0]
    used, kept = {*graph.inputs, *graph.outputs}, []
    for operator in reversed(graph.operators):
        if used.intersection(operator.outputs):
            used.update(operator.inputs, operator.outputs)
            kept.append(operator)
    indices = {old: new for new, old in enumerate(sorted(used - {-1}))}
    codes = {old: new for new, old in enumerate(sorted({operator.opcodeIndex for operator in kept}))}
    graph.operators, graph.tensors = kept[::-1], [graph.tensors[old] for old in indices]
    model.operatorCodes = [model.operatorCodes[old] for old in codes]
    for owner in (graph, *kept):
        owner.inputs, owner.outputs = ([indices.get(old, -1) for old in each] for each in (owner.inputs, owner.outputs))
    for operator in kept:
        operator.opcodeIndex = codes[operator.opcodeIndex]
    return indices
