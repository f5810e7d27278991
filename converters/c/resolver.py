"""What TFLite Micro needs to run a model: its kernels, in the types that it uses, and room for its variables."""

from collections import defaultdict

from ai_edge_litert import schema_py_generated as schema

from ..tflite import operators

#: The methods of MicroMutableOpResolver whose name is not the op's in camel case.
_METHODS = {
    "BATCH_MATMUL": "BatchMatMul",
    "CUMSUM": "CumSum",
    "PADV2": "PadV2",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
}
#: The ops that have a kernel for one type alone. The LSTM's is left out, since it fails an assertion of its own.
_TYPED_KERNELS = {
    "int8": "ADD AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED MAX_POOL_2D MAXIMUM MINIMUM "
    "MUL PAD SOFTMAX TRANSPOSE TRANSPOSE_CONV",
    "int16": "ADD AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED MAX_POOL_2D SOFTMAX",
}
#: The headers of the typed kernels that the resolver's own header does not include.
_HEADERS = {"PAD": "pad.h", "TRANSPOSE": "transpose.h"}


def resolver_values(model: schema.ModelT) -> dict[str, object]:
    """Returns the values of the placeholders in templates/ops.h and templates/interpreter.h."""
    types: dict[str, set[str | None]] = defaultdict(set)
    variables = set()
    for graph in model.subgraphs:
        for op in graph.operators or []:
            types[name := operators.op_name(model, op)].add(_only_type(graph, op))
            if name == "VAR_HANDLE":
                variables.add((op.builtinOptions.container, op.builtinOptions.sharedName))
    kernels = {name: _typed_kernel(name, types[name]) for name in sorted(types)}
    calls = (f"Add{_METHODS.get(op, op.title().replace('_', ''))}({kernel})" for op, kernel in kernels.items())
    headers = (f"kernels/{header}" for op, header in _HEADERS.items() if kernels.get(op))
    return {
        "op_count": len(kernels),
        "op_headers": "\n".join(
            f'#include "tensorflow/lite/micro/{header}"' for header in (*headers, "micro_mutable_op_resolver.h")
        ),
        "add_ops": " &&\n         ".join(f"resolver.{call} == kTfLiteOk" for call in calls),
        "variable_count": len(variables),
    }


def _only_type(graph: schema.SubGraphT, op: schema.OperatorT) -> str | None:
    """Returns the one type that an op takes and gives, apart from int8 weights, biases and shapes, or else None."""
    inputs, outputs = (
        [operators.type_name(graph.tensors[index]) for index in operators.tensor_indices(listed) if index >= 0]
        for listed in (op.inputs, op.outputs)
    )
    values = [name for name in inputs if name not in ("int32", "int64")]
    is_alike = values and outputs == values[:1] and set(values) <= {values[0], "int8"}
    return values[0] if is_alike else None


def _typed_kernel(op: str, types: set[str | None]) -> str:
    """Returns the call that gives an op's kernel for its one type, or nothing where it needs the general kernel."""
    only = next(iter(types)) if len(types) == 1 else None
    return f"tflite::Register_{op}_{only.upper()}()" if only and op in _TYPED_KERNELS.get(only, "").split() else ""
