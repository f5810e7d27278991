"""Writes tensors and builtin ops into a model, with the op versions that their types call for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from . import packing

_OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPE_NAMES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}

# The first version of each op that takes this type as its first input. Any other is version 1.
_VERSIONS = {
    "int8": {
        **dict.fromkeys(("ABS", "ADD", "CONCATENATION", "DEQUANTIZE", "MAX_POOL_2D", "MAXIMUM", "MINIMUM"), 2),
        **dict.fromkeys(("PAD", "STRIDED_SLICE", "SUB", "TRANSPOSE"), 2),
        "FULLY_CONNECTED": 4,
        "MUL": 3,
        "REVERSE_V2": 3,
    },
    "int16": {
        **dict.fromkeys(("ABS", "ADD", "BATCH_MATMUL", "CONCATENATION", "DEQUANTIZE", "MAX_POOL_2D", "PAD"), 3),
        **dict.fromkeys(("MAXIMUM", "MINIMUM", "MUL"), 4),
        **dict.fromkeys(("DEPTHWISE_CONV_2D", "SUB", "TRANSPOSE"), 5),
        "FULLY_CONNECTED": 7,
        "QUANTIZE": 2,
    },
    "float16": {"DEQUANTIZE": 3},
}


def empty_model() -> schema.ModelT:
    graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[], name="main")
    return schema.ModelT(version=3, operatorCodes=[], subgraphs=[graph], buffers=[schema.BufferT()])


def op_name(model: schema.ModelT, operator: schema.OperatorT) -> str:
    code = model.operatorCodes[operator.opcodeIndex]
    return _OP_NAMES.get(max(code.builtinCode, code.deprecatedBuiltinCode), "UNKNOWN")


def type_name(tensor: schema.TensorT) -> str:
    return _TYPE_NAMES.get(tensor.type, "unknown")


def add_tensor(
    model: schema.ModelT, shape: Sequence[int], dtype: str, scale: float | None = None, zero_point: int = 0
) -> int:
    tensor = schema.TensorT(shape=[int(n) for n in shape], type=getattr(schema.TensorType, dtype.upper()))
    if scale is not None:
        tensor.quantization = schema.QuantizationParametersT(scale=[float(scale)], zeroPoint=[int(zero_point)])
    model.subgraphs[0].tensors.append(tensor)
    return len(model.subgraphs[0].tensors) - 1


def add_constant(model: schema.ModelT, values: np.ndarray, scale: float | None = None, zero_point: int = 0) -> int:
    index = add_tensor(model, values.shape, values.dtype.name, scale, zero_point)
    model.subgraphs[0].tensors[index].buffer = packing.add_buffer(model, values.tobytes())
    return index


def new_operator(
    model: schema.ModelT, name: str, inputs: Sequence[int], output: int, options: Any = None
) -> schema.OperatorT:
    """The caller puts it into the graph's list, where it belongs."""
    tensors = model.subgraphs[0].tensors
    version = _VERSIONS.get(type_name(tensors[inputs[0]]), {}).get(name, 1)
    if name == "QUANTIZE" and type_name(tensors[output]) == "int16":
        version = 2
    builtin = getattr(schema.BuiltinOperator, name)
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
