"""Finds the dilated convolutions that TensorFlow's converter has left in pieces, as it does for an open batch size.

They are SPACE_TO_BATCH_ND, a plain convolution and BATCH_TO_SPACE_ND, in which time does not lie along one axis.
"""

import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ..tflite import operators, serializer
from .time_axis import RESHAPES


def fold_dilations(model: schema.ModelT) -> None:
    """Changes a static model, so that each such convolution is one op with its own dilation."""
    graph = model.subgraphs[0]
    for first in [op for op in graph.operators if operators.op_name(model, op) == "SPACE_TO_BATCH_ND"]:
        convolution = _next_layer(model, first)
        last = convolution and _next_layer(model, convolution)
        names = [op and operators.op_name(model, op) for op in (convolution, last)]
        if names[0] in ("CONV_2D", "DEPTHWISE_CONV_2D") and names[1] == "BATCH_TO_SPACE_ND":
            folded, position = _folded(model, first, convolution, last), graph.operators.index(last)
            graph.operators[position : position + 1] = folded or [last]
    operators.remove_unused(model)


def _next_layer(model: schema.ModelT, op: schema.OperatorT) -> schema.OperatorT | None:
    """Returns the only op that takes this one's result, perhaps by way of reshapes."""
    users = [each for each in model.subgraphs[0].operators if each.inputs is not None and op.outputs[0] in each.inputs]
    if len(users) != 1 or users[0].inputs[0] != op.outputs[0]:
        return None
    return _next_layer(model, users[0]) if operators.op_name(model, users[0]) in RESHAPES else users[0]


def _folded(
    model: schema.ModelT, first: schema.OperatorT, convolution: schema.OperatorT, last: schema.OperatorT
) -> list[schema.OperatorT]:
    """Returns the ops that give the result of `last` from the input of `first`, or none if these are no dilation."""
    tensors, options = model.subgraphs[0].tensors, convolution.builtinOptions
    blocks, paddings, blocks_after, crops = (
        np.frombuffer(serializer.buffer_bytes(model, tensors[index].buffer), np.int32)
        for index in (*first.inputs[1:], *last.inputs[1:])
    )
    given, taken, made, result = (
        operators.info_of(tensors[index])
        for index in (first.inputs[0], convolution.inputs[0], convolution.outputs[0], last.outputs[0])
    )
    steps = (options.strideH, options.strideW, options.dilationHFactor, options.dilationWFactor)
    is_plain = options.padding == schema.Padding.VALID and set(steps) == {1} and np.array_equal(blocks, blocks_after)
    if (
        not is_plain
        or not 0 < len(blocks) == len(given.shape) - 2
        or not len(paddings) == len(crops) == 2 * len(blocks)
    ):
        return []
    if crops[::2].any() or np.any(crops > paddings):
        return []
    # A convolution along one axis has a second, of size 1.
    axes = [1, 2] if len(blocks) == 2 else [2 if taken.shape[1] == 1 else 1]
    shape, wanted, dilations = (np.array([each.shape[0], 1, 1, each.shape[-1]]) for each in (given, result, given))
    shape[axes], wanted[axes], dilations[axes] = given.shape[1:-1], result.shape[1:-1], blocks
    edges = np.zeros((4, 2), np.int32)
    edges[axes] = (paddings - crops).reshape(-1, 2)

    def op_with(name: str, x: int, constant: np.ndarray, output: int) -> schema.OperatorT:
        return operators.new_operator(
            model, name, [x, operators.add_constant(model, constant.astype(np.int32))], output
        )

    x, padded, y = (
        operators.add_tensor(model, sizes.tolist(), like.dtype, like.scale, like.zero_point)
        for sizes, like in ((shape, given), (shape + edges.sum(axis=1), given), (wanted, made))
    )
    options.dilationHFactor, options.dilationWFactor = map(int, dilations[1:3])
    convolution = copy.copy(convolution)
    if operators.op_name(model, convolution) == "DEPTHWISE_CONV_2D":
        # Its first version has no dilation.
        code = copy.copy(model.operatorCodes[convolution.opcodeIndex])
        code.version = max(code.version, 2)
        convolution.opcodeIndex = operators.code_index(model, code)
    convolution.inputs, convolution.outputs = [padded if edges.any() else x, *convolution.inputs[1:]], [y]
    return [
        op_with("RESHAPE", first.inputs[0], shape, x),
        op_with("PAD", x, edges, padded),
        convolution,
        op_with("RESHAPE", y, np.array(result.shape), last.outputs[0]),
    ]
