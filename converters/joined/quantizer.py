"""Quantizes a float .tflite network to int8, with the scales and the rules of TFLite's own scheme.

TensorFlow's converter does that only for its own models, and ai-edge-quantizer pins another version of LiteRT.
An op with no int8 kernel stays in float, between conversions.
"""

import copy
from collections.abc import Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.errors import MelError
from tflite_mel.ir.encoding import FLOAT, Encoding
from tflite_mel.runtime.sessions import open_session

from ..tflite import in_place, operators, serializer
from ..tflite.assembly import between
from .even_inputs import even_out

Range = tuple[float, float]
#: For each layer with weights, their axis of outputs, and the op's first version with a scale for each of those.
_LAYERS = {"CONV_2D": (0, 3), "DEPTHWISE_CONV_2D": (3, 3), "FULLY_CONNECTED": (0, 12)}
#: The results of these have the scale of their inputs.
_KEEP_SCALE = """
AVERAGE_POOL_2D CONCATENATION EXPAND_DIMS GATHER MAX_POOL_2D MAXIMUM MINIMUM MIRROR_PAD PACK PAD PADV2 REDUCE_MAX
REDUCE_MIN RESHAPE REVERSE_V2 SLICE SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE TRANSPOSE UNPACK
""".split()  # noqa: SIM905
_RESCALE = "ABS ADD GELU HARD_SWISH LEAKY_RELU MEAN MUL PRELU RELU RELU6 RELU_N1_TO_1 SUB SUM".split()  # noqa: SIM905
#: The results of these have a fixed encoding, and hardly change with an input beyond a limit.
_CURVES = {
    "LOGISTIC": (Encoding("int8", 1 / 256, -128), 7.0),
    "SOFTMAX": (Encoding("int8", 1 / 256, -128), np.inf),
    "TANH": (Encoding("int8", 1 / 128, 0), 3.5),
}
#: An op's first version that takes int8, where that is not 2.
_VERSIONS = {
    **dict.fromkeys(("EXPAND_DIMS", "HARD_SWISH", "LEAKY_RELU", "PRELU", "RELU_N1_TO_1", "RESHAPE", "SQUEEZE"), 1),
    **dict.fromkeys(("REVERSE_V2", "TILE"), 3),
}
#: A value under this stands for minus infinity, which converters and people also write as -3.4e38 or -1e9.
_MINUS_INFINITY = -1e8


def quantized(model: schema.ModelT, examples: Sequence[list[np.ndarray]], *, starts_in_float: bool) -> bytes:
    """Returns a static model in int8, for inputs like the `examples`. The model is used up.

    With `starts_in_float`, arithmetic before the first layer stays in float. It is often there to even out bands whose
    ranges one scale could not cover, and a first dense layer gets such arithmetic if it lacks it.
    """
    graph = model.subgraphs[0]
    names = {op: operators.op_name(model, op) for op in graph.operators}
    chosen = [op for op, name in names.items() if _has_int8_form(model, op, name)]
    if not (layers := [op for op in chosen if names[op] in _LAYERS]):
        raise MelError("The network has no convolution or dense layer to quantize. Leave out --calibration.")
    if starts_in_float:
        features = {int(graph.inputs[0]), *(int(n) for op in _before_any_layer(graph, layers) for n in op.outputs)}
        even_out(model, [op for op in layers if names[op] == "FULLY_CONNECTED" and op.inputs[0] in features], examples)
        leading = _before_any_layer(graph, layers)
        if any(names.get(op) not in _KEEP_SCALE for op in leading):
            chosen = [op for op in chosen if op not in leading]
    # A division at the end needs float anyway, and rounding on the way to it could make its divisor 0.
    trailing = _after_all_layers(graph, layers)
    if any(names.get(op) == "DIV" for op in trailing):
        chosen = [op for op in chosen if op not in trailing]
    ranges = _ranges(model, {op: names[op] for op in chosen}, examples)
    _Rewriter(model, ranges).rewrite({op for op in chosen if _has_ranges(graph, op, ranges)})
    operators.remove_unused(model)
    in_place.copy_shared_tensors(model)
    return serializer.serialize(model)


def _floats(graph: schema.SubGraphT, indices: Sequence[int] | None) -> list[int]:
    return [
        n for n in operators.tensor_indices(indices) if n >= 0 and operators.type_name(graph.tensors[n]) == "float32"
    ]


def _constant(model: schema.ModelT, index: int) -> np.ndarray | None:
    tensor = model.subgraphs[0].tensors[index]
    data = serializer.buffer_bytes(model, tensor.buffer)
    return np.frombuffer(data, np.float32).reshape(operators.info_of(tensor).shape) if data else None


def _has_int8_form(model: schema.ModelT, op: schema.OperatorT, name: str) -> bool:
    graph = model.subgraphs[0]
    inputs, outputs = _floats(graph, op.inputs), _floats(graph, op.outputs)
    constants = [_constant(model, index) for index in inputs]
    # A maximum pool's padding is minus infinity, which becomes the lowest code.
    is_finite = name == "PADV2" or all(x is None or np.isfinite(x).all() for x in constants)
    if not inputs or not outputs or not is_finite:
        return False
    if name in _LAYERS:
        return constants[0] is None and len(inputs) > 1 and all(x is not None for x in constants[1:])
    return name in (*_KEEP_SCALE, *_RESCALE, *_CURVES) and any(x is None for x in constants)


def _before_any_layer(graph: schema.SubGraphT, layers: list[schema.OperatorT]) -> list[schema.OperatorT]:
    """Returns the ops that follow from the features by way of no layer."""
    reached, past_a_layer, found = {int(graph.inputs[0])}, set[int](), []
    for op in graph.operators:
        if op in layers or past_a_layer.intersection(operators.tensor_indices(op.inputs)):
            past_a_layer.update(operators.tensor_indices(op.outputs))
        elif reached.intersection(operators.tensor_indices(op.inputs)):
            reached.update(operators.tensor_indices(op.outputs))
            found.append(op)
    return found


def _after_all_layers(graph: schema.SubGraphT, layers: list[schema.OperatorT]) -> list[schema.OperatorT]:
    """Returns the ops whose results reach no layer."""
    feeding, found = set[int](), []
    for op in reversed(graph.operators):
        if op in layers or feeding.intersection(operators.tensor_indices(op.outputs)):
            feeding.update(operators.tensor_indices(op.inputs))
        else:
            found.append(op)
    return found


def _ranges(
    model: schema.ModelT, ops: dict[schema.OperatorT, str], examples: Sequence[list[np.ndarray]]
) -> dict[int, Range]:
    """Returns the range that each float tensor of these ops must hold. Those that share a scale get the same."""
    graph = model.subgraphs[0]
    used = [index for op in ops for each in (op.inputs, op.outputs) for index in _floats(graph, each)]
    ranges = {index: (x.min(), x.max()) for index in used if (x := _constant(model, index)) is not None}
    given, ends = operators.tensor_indices(graph.inputs), operators.tensor_indices(graph.outputs)
    watched = [index for index in dict.fromkeys(used) if index not in ranges and index not in given]
    session = open_session(serializer.serialize(between(model, given, watched)))
    for inputs in examples:
        for index, x in zip([*given, *watched], [*inputs, *session.run(inputs)], strict=True):
            if not (x < np.inf).all():
                raise MelError("The network gives NaN or infinity for some of the calibration audio. Leave that out.")
            low, high = ranges.get(index, (0.0, 0.0))
            ranges[index] = min(low, x.min(initial=0)), max(high, x.max(initial=0))

    for op in (op for op, name in ops.items() if name == "PADV2" and ranges[int(op.inputs[2])][0] < _MINUS_INFINITY):
        ranges |= dict.fromkeys([int(op.inputs[2]), int(op.outputs[0])], ranges[int(op.inputs[0])])
    # An attention mask leaves minus infinity, which no code can stand for. The ops that meet it stay in float.
    ranges = {index: limits for index, limits in ranges.items() if limits[0] >= _MINUS_INFINITY}
    ops = {op: name for op, name in ops.items() if _has_ranges(graph, op, ranges)}

    readers = [index for op in graph.operators for index in operators.tensor_indices(op.inputs)] + ends
    for op, name in ops.items():
        if name in _CURVES and readers.count(index := int(op.inputs[0])) == 1:
            ranges[index] = max(ranges[index][0], -_CURVES[name][1]), min(ranges[index][1], _CURVES[name][1])
    for op in (op for op, name in reversed(ops.items()) if name in _KEEP_SCALE and len(_floats(graph, op.inputs)) > 1):
        together = [*_floats(graph, op.inputs), *_floats(graph, op.outputs)]
        lows, highs = zip(*(ranges[index] for index in together), strict=True)
        ranges |= dict.fromkeys(together, (min(lows), max(highs)))
    return ranges


def _has_ranges(graph: schema.SubGraphT, op: schema.OperatorT, ranges: dict[int, Range]) -> bool:
    return all(index in ranges for each in (op.inputs, op.outputs) for index in _floats(graph, each))


def _encoding_for(low: float, high: float) -> Encoding:
    low, high = min(float(low), 0.0), max(float(high), 0.0)
    scale = float(np.float32(max(high - low, 1e-6) / 255))
    return Encoding("int8", scale, min(round(-low / scale), 255) - 128)


class _Rewriter:
    """Writes the ops again, each on its own type. A tensor gets a form in each encoding in which it is read."""

    def __init__(self, model: schema.ModelT, ranges: dict[int, Range]) -> None:
        self._model, self._graph, self._ranges = model, model.subgraphs[0], ranges
        self._made_in: dict[int, Encoding] = {}
        self._forms: dict[tuple[int, Encoding], int] = {}

    def rewrite(self, chosen: set[schema.OperatorT]) -> None:
        graph = self._graph
        ops, graph.operators = graph.operators, []
        for index in _floats(graph, graph.inputs):
            readers = [op for op in ops if index in operators.tensor_indices(op.inputs)]
            if readers and chosen.issuperset(readers):
                self._retype(index, _encoding_for(*self._ranges[index]))
        for op in ops:
            if op in chosen:
                self._in_int8(op)
            else:
                op.inputs = [
                    self._form(n, FLOAT) if n in self._made_in else n for n in operators.tensor_indices(op.inputs)
                ]
            graph.operators.append(op)

    def _retype(self, index: int, encoding: Encoding) -> None:
        tensor, self._made_in[index] = self._graph.tensors[index], encoding
        tensor.type = schema.TensorType.INT8
        tensor.quantization = schema.QuantizationParametersT(scale=[encoding.scale], zeroPoint=[encoding.zero_point])

    def _own_encoding(self, index: int) -> Encoding:
        return self._made_in.get(index) or _encoding_for(*self._ranges[index])

    def _form(self, index: int, encoding: Encoding) -> int:
        """Returns a tensor with the same values in this encoding."""
        if encoding == self._made_in.get(index, FLOAT):
            return index
        if (index, encoding) not in self._forms:
            model, shape = self._model, operators.info_of(self._graph.tensors[index]).shape
            if index not in self._made_in and (values := _constant(model, index)) is not None:
                codes = np.clip(np.rint(values.astype(float) / encoding.scale) + encoding.zero_point, -128, 127).astype(
                    np.int8
                )
                form = operators.add_constant(model, np.asarray(codes), encoding.scale, encoding.zero_point)
            else:
                form = operators.add_tensor(model, shape, encoding.dtype, encoding.scale, encoding.zero_point)
                name = "QUANTIZE" if encoding.scale else "DEQUANTIZE"
                self._graph.operators.append(operators.new_operator(model, name, [index], form))
            self._forms[index, encoding] = form
        return self._forms[index, encoding]

    def _in_int8(self, op: schema.OperatorT) -> None:
        name, inputs = operators.op_name(self._model, op), operators.tensor_indices(op.inputs)
        floats = [n for n in inputs if n in self._made_in or n in _floats(self._graph, [n])]
        results = {int(n): _CURVES[name][0] if name in _CURVES else self._own_encoding(int(n)) for n in op.outputs}
        if name in _LAYERS:
            op.inputs = self._of_a_layer(inputs, _LAYERS[name][0])
        elif name in _KEEP_SCALE:
            own = {self._own_encoding(index) for index in floats}
            shared = own.pop() if len(own) == 1 else results[int(op.outputs[0])]
            op.inputs, results = (
                [self._form(n, shared) if n in floats else n for n in inputs],
                dict.fromkeys(results, shared),
            )
        else:
            op.inputs = [self._form(n, self._own_encoding(n)) if n in floats else n for n in inputs]
        for index, encoding in results.items():
            self._retype(index, encoding)
        code = copy.copy(self._model.operatorCodes[op.opcodeIndex])
        code.version = max(code.version, _LAYERS[name][1] if name in _LAYERS else _VERSIONS.get(name, 2))
        op.opcodeIndex = operators.code_index(self._model, code)

    def _of_a_layer(self, inputs: list[int], axis: int) -> list[int]:
        """Returns the input, the weights with a scale for each output, and the biases."""
        model, given = self._model, self._own_encoding(inputs[0])
        weights, biases = (_constant(model, n) if n >= 0 else None for n in [*inputs, -1][1:3])
        assert weights is not None and given.scale
        biases = np.zeros(weights.shape[axis], np.float32) if biases is None else biases.ravel()
        largest = abs(np.moveaxis(weights, axis, 0)).reshape(len(biases), -1).max(1)
        # A bias must fit in 31 bits, with room for the products.
        scales = np.maximum.reduce([largest / 127, abs(biases) / given.scale / 2**30, np.full_like(biases, 1e-9)])
        by_output = np.expand_dims(scales, [other for other in range(weights.ndim) if other != axis])
        stored = operators.add_constant(model, np.rint(weights / by_output).astype(np.int8), scales)
        self._graph.tensors[stored].quantization.quantizedDimension = axis
        sums = np.rint(biases.astype(float) / scales / given.scale).astype(np.int32)
        return [self._form(inputs[0], given), stored, operators.add_constant(model, sums, scales * given.scale)]
