"""Writes tensors and builtin ops into a model, with the op versions that their types call for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from numpy.typing import ArrayLike

from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.op_table import BUILTINS

from . import serializer

_TYPE_NAMES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}


def empty_model() -> schema.ModelT:
    """Returns a model with one graph that has no ops."""
    graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
    return schema.ModelT(version=3, operatorCodes=[], subgraphs=[graph], buffers=[schema.BufferT()])


def op_name(model: schema.ModelT, operator: schema.OperatorT) -> str:
    """Returns an op's name in TFLite's schema, such as "CONV_2D"."""
    return flatbuffer_utils.opcode_to_name(model, operator.opcodeIndex) or "UNKNOWN"


def tensor_indices(listed: Sequence[int] | None) -> list[int]:
    """Returns an op's inputs or outputs as plain numbers. A file may leave out an empty list."""
    return [] if listed is None else [int(index) for index in listed]


def type_name(tensor: schema.TensorT) -> str:
    """Returns NumPy's name for a tensor's type."""
    return _TYPE_NAMES.get(tensor.type, "unknown")


def info_of(tensor: schema.TensorT) -> TensorInfo:
    """Describes a tensor, with its first scale if it has any, and with no name."""
    shape, scales = tuple(map(int, () if tensor.shape is None else tensor.shape)), tensor.quantization
    if not scales or scales.scale is None or not len(scales.scale):
        return TensorInfo("", shape, type_name(tensor))
    zero_point = 0 if scales.zeroPoint is None else int(sum(scales.zeroPoint[:1]))
    return TensorInfo("", shape, type_name(tensor), float(np.float32(scales.scale[0])), zero_point)


def add_tensor(
    model: schema.ModelT, shape: Sequence[int], dtype: str, scale: ArrayLike | None = None, zero_point: int = 0
) -> int:
    """Adds a tensor, and returns its index. Several scales go with its first axis."""
    tensor = schema.TensorT(shape=[int(n) for n in shape], type=getattr(schema.TensorType, dtype.upper()))
    if scale is not None:
        scales = np.ravel(scale).tolist()
        tensor.quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=[int(zero_point)] * len(scales))
    model.subgraphs[0].tensors.append(tensor)
    return len(model.subgraphs[0].tensors) - 1


def add_constant(model: schema.ModelT, values: np.ndarray, scale: ArrayLike | None = None, zero_point: int = 0) -> int:
    """Adds a constant tensor, and returns its index."""
    index = add_tensor(model, values.shape, values.dtype.name, scale, zero_point)
    model.subgraphs[0].tensors[index].buffer = serializer.add_buffer(model, values.tobytes())
    return index


def new_operator(
    model: schema.ModelT, name: str, inputs: Sequence[int], output: int, options: Any = None
) -> schema.OperatorT:
    """Returns a new op, which the caller puts into the graph's list where it belongs."""
    builtin, version = BUILTINS[name].code, _version(name, model.subgraphs[0].tensors, inputs, output, options)
    code = schema.OperatorCodeT(deprecatedBuiltinCode=min(builtin, 127), builtinCode=builtin, version=version)
    operator = schema.OperatorT(opcodeIndex=code_index(model, code), inputs=list(inputs), outputs=[output])
    if options:
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        operator.builtinOptions = options
    return operator


def code_index(model: schema.ModelT, code: schema.OperatorCodeT) -> int:
    """Returns where the model lists an op and its version, and adds them if it does not."""
    *known, wanted = (
        (flatbuffer_utils.get_builtin_code_from_operator_code(each), each.version, each.customCode)
        for each in (*model.operatorCodes, code)
    )
    if wanted not in known:
        model.operatorCodes.append(code)
    return [*known, wanted].index(wanted)


def renumber(owner: schema.OperatorT | schema.SubGraphT, indices: Mapping[int, int]) -> None:
    """Makes an op or a graph refer to its tensors by these new indices."""
    for key in ("inputs", "outputs", "intermediates"):
        if getattr(owner, key, None) is not None:
            setattr(owner, key, [indices.get(int(old), -1) for old in getattr(owner, key)])


def subgraph_keys(operator: schema.OperatorT) -> list[tuple[Any, str]]:
    """Returns the options by which an op calls other graphs, as IF and WHILE do."""
    tables = filter(None, (operator.builtinOptions, operator.builtinOptions2))
    return [(options, key) for options in tables for key in vars(options) if key.endswith("SubgraphIndex")]


def _version(name: str, tensors: Sequence[schema.TensorT], inputs: Sequence[int], output: int, options: Any) -> int:
    """Returns the op's oldest version that has all that it uses, so that the oldest runtimes take it."""
    if name == "QUANTIZE" and type_name(tensors[output]) == "int16":
        return 2
    if name == "FULLY_CONNECTED" and options.keepNumDims and type_name(tensors[inputs[0]]) == "float32":
        return 5
    if name == "DEPTHWISE_CONV_2D" and options.dilationHFactor > 1:
        return 2
    if name == "GATHER" and options.batchDims:
        return 5
    if name == "CONV_2D" and tensors[inputs[0]].shape[3] != tensors[inputs[1]].shape[3]:
        return 6  # In groups.
    return BUILTINS[name].versions.get(type_name(tensors[inputs[name == "SPLIT"]]), 1)


def append_subgraphs(model: schema.ModelT, source: schema.ModelT, graphs: Sequence[schema.SubGraphT]) -> None:
    """Moves these graphs of another model to the end of this one's, with their constants and the codes of their ops."""
    for graph in graphs:
        for tensor in graph.tensors:
            tensor.buffer = serializer.add_buffer(model, serializer.buffer_bytes(source, tensor.buffer))
        for operator in graph.operators:
            operator.opcodeIndex += len(model.operatorCodes)
    model.operatorCodes += source.operatorCodes
    model.subgraphs += graphs


def remove_unused(model: schema.ModelT) -> dict[int, int]:
    """Leaves out the ops and tensors that no output needs. Gives each remaining tensor's new index."""
    graph = model.subgraphs[0]
    used, kept = {*graph.inputs, *graph.outputs}, []
    for operator in reversed(graph.operators):
        # An op with no result is there for what it does to a variable.
        if operator.outputs is None or not len(operator.outputs) or used.intersection(operator.outputs):
            used.update(
                *(each for each in (operator.inputs, operator.outputs, operator.intermediates) if each is not None)
            )
            kept.append(operator)
    indices = {old: new for new, old in enumerate(sorted(used - {-1}))}
    graph.operators, graph.tensors = kept[::-1], [graph.tensors[old] for old in indices]
    everywhere = [operator for each in model.subgraphs for operator in each.operators or []]
    codes = {old: new for new, old in enumerate(sorted({operator.opcodeIndex for operator in everywhere}))}
    model.operatorCodes = [model.operatorCodes[old] for old in codes]
    for owner in (graph, *kept):
        renumber(owner, indices)
    for operator in everywhere:
        operator.opcodeIndex = codes[operator.opcodeIndex]
    return indices
