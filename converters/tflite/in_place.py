"""Keeps LiteRT from overwriting a tensor that is still needed.

It lets ADD, MUL and RESHAPE write into their input's memory. Before it does, it counts the users of that input and of
the memory's first tensor, but not those of the tensors in between. The result is wrong, with no error.
"""

from collections import defaultdict

from ai_edge_litert import schema_py_generated as schema

from . import operators

_IN_PLACE = ("ADD", "MUL", "RESHAPE")


def copy_shared_tensors(model: schema.ModelT, *, also_floats: bool = False) -> None:
    """Puts a copy after each RESHAPE through which a later op could overwrite what others use.

    XNNPACK runs the float ops, and plans its own memory. So those need it only on other kernels, with `also_floats`.
    """
    graph = model.subgraphs[0]
    maker, users = dict[int, str](), defaultdict(list, {index: ["output"] for index in graph.outputs})
    for op in graph.operators:
        maker |= dict.fromkeys(operators.tensor_indices(op.outputs), name := operators.op_name(model, op))
        for index in operators.tensor_indices(op.inputs):
            users[index].append(name)
    for position, op in reversed(list(enumerate(graph.operators))):
        if operators.op_name(model, op) != "RESHAPE":
            continue
        source, result = op.inputs[0], op.outputs[0]
        info = operators.info_of(graph.tensors[result])
        is_exposed = info.scale or (also_floats and info.dtype == "float32")
        is_shared = is_exposed and maker.get(source, "") in _IN_PLACE and len(users[source]) > 1
        if is_shared and len(users[result]) == 1 and users[result][0] in _IN_PLACE:
            view = operators.add_tensor(model, info.shape, info.dtype, info.scale, info.zero_point)
            copy = operators.new_operator(model, "CONCATENATION", [view], result, schema.ConcatenationOptionsT())
            op.outputs = [view]
            graph.operators.insert(position + 1, copy)
