"""What a classifier's first ops show of the features that it was trained on."""

from dataclasses import dataclass

from ai_edge_litert import schema_py_generated as schema

from tflite_mel.runtime.flatbuffer import TensorInfo

from ..tflite import operators, serializer

_KEEPING_VALUES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "QUANTIZE", "DEQUANTIZE")
_WITH_A_CONSTANT = ("ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "RELU")


@dataclass(frozen=True)
class FirstLayers:
    """What a classifier's first ops show, as far as they leave the features in their order."""

    #: Each shape that the features are given there, starting with the input's own.
    shapes: list[tuple[int, ...]]
    #: The first integer type that the features are rounded to, if they get there unchanged.
    quantization: TensorInfo | None
    #: The name of the op that comes after those, if there is just one.
    next_op: str | None


def first_layers(model: schema.ModelT) -> FirstLayers:
    """Follows the input of a model with static shapes, for as long as one op at a time takes it."""
    graph = model.subgraphs[0]
    ops = [(operators.op_name(model, op), op) for op in graph.operators or [] if op.inputs is not None]
    index, is_unchanged, next_op = int(graph.inputs[0]), True, None
    shapes, quantization = [], None
    for _ in range(len(ops) + 1):
        info = operators.info_of(graph.tensors[index])
        shapes.append(info.shape)
        quantization = quantization or (info if info.scale and is_unchanged else None)
        takers = [(name, op) for name, op in ops if index in op.inputs and name != "SHAPE"]
        if len(takers) != 1:
            break
        [(name, op)] = takers
        variables = [i for i in op.inputs if i >= 0 and not serializer.buffer_size(model, graph.tensors[i].buffer)]
        if name not in _KEEPING_VALUES and not (name in _WITH_A_CONSTANT and variables == [index]):
            next_op = name
            break
        index, is_unchanged = int(op.outputs[0]), is_unchanged and name in _KEEPING_VALUES
    return FirstLayers(shapes, quantization, next_op)
