"""Turns a model's resource variables into inputs and outputs, so that its state can be kept, copied and cleared."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.errors import MelError
from tflite_mel.ir import ops
from tflite_mel.runtime.isolated import IsolatedSession

from ..tflite import operators, serializer
from ..tflite.assembly import between
from .reader import encoding_of


def carries_variables(model: schema.ModelT) -> bool:
    """Returns whether a call reads a variable that the call before it assigned."""
    names: dict[int, Any] = {}
    first_use: dict[Any, str] = {}
    assigned: set[Any] = set()
    for op in model.subgraphs[0].operators or []:
        if (kind := operators.op_name(model, op)) == "VAR_HANDLE":
            names[int(op.outputs[0])] = op.builtinOptions.container, op.builtinOptions.sharedName
        elif kind in ("READ_VARIABLE", "ASSIGN_VARIABLE"):
            first_use.setdefault(name := names.get(int(op.inputs[0])), kind)
            assigned |= {name} if kind == "ASSIGN_VARIABLE" else set()
    return any(first_use[name] == "READ_VARIABLE" for name in assigned)


def lift_variables(model: schema.ModelT, name: str) -> list[ops.Memory]:
    """Changes the model. Each variable becomes one more input, and one more output that holds its next value."""
    graph = model.subgraphs[0]
    kinds = [operators.op_name(model, op) for op in graph.operators]
    handles = {
        int(op.outputs[0]): (op.builtinOptions.container, op.builtinOptions.sharedName)
        for op, kind in zip(graph.operators, kinds, strict=True)
        if kind == "VAR_HANDLE"
    }
    _check_only_read_and_assigned(model, kinds, set(handles), name)
    first_reads: dict[Any, schema.OperatorT] = {}
    latest: dict[Any, int] = {}
    kept = []
    for op, kind in zip(graph.operators, kinds, strict=True):
        key = handles[int(op.inputs[0])] if kind in ("READ_VARIABLE", "ASSIGN_VARIABLE") else None
        if kind == "ASSIGN_VARIABLE":
            latest[key] = int(op.inputs[1])
        elif kind == "READ_VARIABLE" and key in latest:
            kept.append(_copying(model, latest[key], int(op.outputs[0])))
        elif kind == "READ_VARIABLE":
            first_reads[key], latest[key] = op, int(op.outputs[0])
        elif kind not in ("VAR_HANDLE", "CALL_ONCE"):
            kept.append(op)

    variables, initial = [], _initial_values(model, kinds, list(first_reads.values()))
    for (key, read), values in zip(first_reads.items(), initial, strict=True):
        info = operators.info_of(graph.tensors[old := int(read.outputs[0])])
        if latest[key] == old:
            graph.tensors[old].buffer = serializer.add_buffer(model, values.tobytes())
            continue
        # A variable keeps the integers that it is given, whatever their scale.
        new = operators.add_tensor(model, info.shape, info.dtype, info.scale, info.zero_point)
        kept.append(_copying(model, latest[key], new))
        graph.inputs, graph.outputs = [*graph.inputs, old], [*graph.outputs, new]
        variables.append(ops.Memory(values, encoding_of(info), ops.Result(info.shape, encoding_of(info))))
    graph.operators = kept
    return variables


def _check_only_read_and_assigned(model: schema.ModelT, kinds: list[str], handles: set[int], name: str) -> None:
    graph = model.subgraphs[0]
    starters = {
        op.builtinOptions.initSubgraphIndex for op, k in zip(graph.operators, kinds, strict=True) if k == "CALL_ONCE"
    }
    called = [each for number, each in enumerate(model.subgraphs) if number and number not in starters]
    nested = any(operators.type_name(tensor) == "resource" for each in called for tensor in each.tensors or [])
    for op, kind in zip(graph.operators, kinds, strict=True):
        is_handed_on = handles.intersection(operators.tensor_indices(op.inputs))
        if (is_handed_on and kind not in ("READ_VARIABLE", "ASSIGN_VARIABLE")) or (nested and kind in ("IF", "WHILE")):
            raise _hidden_state_error(name, kind)
    check_no_hidden_state(model, name)


def check_no_hidden_state(model: schema.ModelT, name: str) -> None:
    """Raises if an op keeps a state in its own tensors, as a fused LSTM does."""
    graph = model.subgraphs[0]
    for op in graph.operators or []:
        if any(index >= 0 and graph.tensors[index].isVariable for index in operators.tensor_indices(op.inputs)):
            raise _hidden_state_error(name, operators.op_name(model, op))


def _hidden_state_error(name: str, kind: str) -> MelError:
    return MelError(
        f"{name} keeps state inside its {kind} op, where a joined model could not clear it. Convert the classifier "
        "again with that layer unrolled (in Keras, unroll=True)."
    )


def _initial_values(model: schema.ModelT, kinds: list[str], reads: list[schema.OperatorT]) -> list[np.ndarray]:
    """Returns the variables' first values, by running a model that only reads them."""
    if not reads:
        return []
    graph = model.subgraphs[0]
    setting_up = [op for op, kind in zip(graph.operators, kinds, strict=True) if kind in ("VAR_HANDLE", "CALL_ONCE")]
    graph.operators = [*setting_up, *reads]
    reader = between(model, graph.inputs, [int(op.outputs[0]) for op in reads])
    first = operators.info_of(graph.tensors[graph.inputs[0]])
    return IsolatedSession(serializer.serialize(reader)).run([np.zeros(first.shape, first.dtype)])


def _copying(model: schema.ModelT, source: int, target: int) -> schema.OperatorT:
    shape = operators.info_of(model.subgraphs[0].tensors[target]).shape
    return operators.new_operator(
        model, "RESHAPE", [source, operators.add_constant(model, np.array(shape, np.int32))], target
    )
