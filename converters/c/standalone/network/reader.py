"""Turns a graph of builtin ops into instructions, and works out at once whatever does not depend on the audio.

That covers weights that are stored as float16, arithmetic on shapes, and the counter of a loop, which is unrolled.
"""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.errors import MelError
from tflite_mel.runtime.sessions import Session, open_session

from ....recovery.moves import MOVES
from ....tflite import operators, serializer
from . import elementwise, layers, reductions, softmax
from .calls import Call
from .gather import gathered
from .loops import C_TYPES, chosen
from .program import Cells, Program, Unsupported, Value

#: A loop with more turns is refused, since each turn is written out.
MAX_TURNS = 1024
_RULES: dict[str, Callable[[Call], Cells]] = {**elementwise.RULES, **layers.RULES, **reductions.RULES, **softmax.RULES}
#: The inputs of a move that hold its values, where that is not just the first. The others give sizes and places.
_DATA = {
    "CONCATENATION": slice(None),
    "FILL": slice(1, 2),
    "PACK": slice(None),
    "PADV2": slice(0, 3, 2),
    "SPLIT": slice(1, 2),
}
#: These look only at their input's shape.
_OF_SHAPES = ("RANK", "SHAPE", "ZEROS_LIKE")


class Reader:
    """Reads the graphs of one model into a program."""

    def __init__(self, model: schema.ModelT, program: Program) -> None:
        self._model, self._program = model, program
        self._sessions: dict[int, Session] = {}

    def read(self, graph: schema.SubGraphT, given: Mapping[int, Value], wanted: Sequence[int]) -> list[Value]:
        """Returns the values of the `wanted` tensors. It reads no op that only leads to those that are `given`."""
        values, needed, ops = dict(given), set(wanted), list[schema.OperatorT]()
        for op in reversed(graph.operators or []):
            if any(index in needed and index not in given for index in operators.tensor_indices(op.outputs)):
                needed.update(operators.tensor_indices(op.inputs))
                ops.append(op)

        def value_of(index: int) -> Value:
            if index not in values:
                values[index] = self._constant(graph.tensors[index])
            return values[index]

        for op in reversed(ops):
            inputs = [index for index in operators.tensor_indices(op.inputs) if index >= 0]
            outputs = operators.tensor_indices(op.outputs)
            call = Call(
                self._program,
                operators.op_name(self._model, op),
                op.builtinOptions or op.builtinOptions2 or SimpleNamespace(),
                [*map(value_of, inputs)],
                [graph.tensors[index] for index in inputs],
                [operators.info_of(graph.tensors[index]) for index in outputs],
            )
            values.update(zip(outputs, self._results_or_gaps(call, graph, op), strict=True))
        return [*map(value_of, wanted)]

    def _constant(self, tensor: schema.TensorT) -> Value:
        info, data = operators.info_of(tensor), serializer.buffer_bytes(self._model, tensor.buffer)
        is_plain = info.dtype in (*C_TYPES, "float16", "int64") and not tensor.sparsity and not tensor.isVariable
        if is_plain and len(data) == math.prod(info.shape) * np.dtype(info.dtype).itemsize:
            return np.frombuffer(data, info.dtype).reshape(info.shape)
        kind = "state inside an op" if tensor.isVariable else f"{'sparse' if tensor.sparsity else info.dtype} weights"
        return self._gap(info.shape, info.dtype, [], kind)

    def _gap(self, shape: Sequence[int], dtype: str, inputs: Sequence[Value], missing: str) -> Cells:
        """Returns a tensor that cannot be worked out. Reading goes on, so that one error names every gap."""
        result = self._program.new([max(size, 0) for size in shape], dtype if dtype in C_TYPES else np.int32)
        return self._program.add_missing(result, [x for x in inputs if isinstance(x, Cells)], missing)

    def _results_or_gaps(self, call: Call, graph: schema.SubGraphT, op: schema.OperatorT) -> Sequence[Value]:
        self._program.title = name = call.name
        try:
            return self._results(call, graph, op)
        except Unsupported as error:
            use = str(error)
        except (ValueError, IndexError, MelError):
            use = "with these inputs"
        if name == "CUSTOM":
            name = ascii(self._model.operatorCodes[op.opcodeIndex].customCode.decode(errors="replace"))
        return [self._gap(info.shape, info.dtype, call.inputs, f"{name} {use}".strip()) for info in call.results]

    def _results(self, call: Call, graph: schema.SubGraphT, op: schema.OperatorT) -> Sequence[Value]:
        is_constant = not any(isinstance(x, Cells) for x in call.inputs)
        if call.name == "WHILE":
            return self._unrolled(call)
        if call.name == "IF":
            return self._branched(call)
        if call.name in MOVES:
            return _moved(call)
        if is_constant and call.inputs and call.name != "CUSTOM" and not operators.subgraph_keys(op):
            return self._on_reference_kernels(graph, op, [call.constant(n) for n in range(len(call.inputs))])
        if call.name not in _RULES:
            raise Unsupported
        if not {call.result.dtype, *(x.dtype.name for x in call.inputs if isinstance(x, Cells))} <= set(C_TYPES):
            raise call.of_these_types()
        if elementwise.is_table(call):
            codes = np.arange(np.iinfo(call.info().dtype).min, np.iinfo(call.info().dtype).max + 1)
            # The reference kernels fail on a value that lies outside the function's domain.
            lowest = call.info().zero_point if call.name in ("LOG", "RSQRT", "SQRT") else None
            [results] = self._on_reference_kernels(graph, op, [np.clip(codes, lowest, 255).astype(call.info().dtype)])
            return [elementwise.looked_up(call, codes, results)]
        return [_RULES[call.name](call)]

    def _on_reference_kernels(
        self, graph: schema.SubGraphT, op: schema.OperatorT, inputs: list[np.ndarray]
    ) -> list[np.ndarray]:
        """Runs one op now."""
        if id(op) not in self._sessions:
            model, alone = operators.empty_model(), copy.copy(op)
            given, results = ([n for n in operators.tensor_indices(each) if n >= 0] for each in (op.inputs, op.outputs))
            own, model.operatorCodes = model.subgraphs[0], [self._model.operatorCodes[op.opcodeIndex]]
            own.tensors = [copy.copy(graph.tensors[index]) for index in (*given, *results)]
            for tensor in own.tensors:
                tensor.buffer, tensor.shapeSignature = 0, None
            own.inputs, own.outputs = list(range(len(given))), list(range(len(given), len(own.tensors)))
            places = iter(own.inputs)
            alone.inputs = [next(places) if index >= 0 else -1 for index in operators.tensor_indices(op.inputs)]
            alone.outputs, alone.opcodeIndex, own.operators = own.outputs, 0, [alone]
            content = serializer.serialize(model)
            self._sessions[id(op)] = open_session(content, on_reference_kernels=True, waits_for_shapes=True)
        return [np.asarray(result) for result in self._sessions[id(op)].run(inputs)]

    def _called(self, number: int, inputs: Sequence[Value]) -> list[Value]:
        graph = self._model.subgraphs[number]
        given = dict(zip(operators.tensor_indices(graph.inputs), inputs, strict=True))
        return self.read(graph, given, operators.tensor_indices(graph.outputs))

    def _unrolled(self, call: Call) -> list[Value]:
        values = call.inputs
        for _ in range(MAX_TURNS + 1):
            [goes_on] = self._called(call.options.condSubgraphIndex, values)
            if isinstance(goes_on, Cells):
                raise Unsupported("that ends by the values that it works out")
            if not goes_on.all():
                return values
            values = self._called(call.options.bodySubgraphIndex, values)
        raise Unsupported(f"of over {MAX_TURNS} turns")

    def _branched(self, call: Call) -> list[Value]:
        """Works out both ways, since neither has an effect but its results, and then picks one."""
        [condition, *inputs], ways = call.inputs, (call.options.thenSubgraphIndex, call.options.elseSubgraphIndex)
        if not isinstance(condition, Cells):
            return self._called(ways[not condition.all()], inputs)
        results = zip(*(self._called(way, inputs) for way in ways), strict=True)
        self._program.title = call.name
        return [chosen(self._program, condition, *pair) for pair in results]


def _moved(call: Call) -> list[Value]:
    """Runs an op that only rearranges values, on the constants themselves or on addresses."""
    if call.name == "PAD":
        zero = np.array(call.info().zero_point, call.inputs[0].dtype)
        call = replace(call, name="PADV2", inputs=[*call.inputs, zero])
    if call.name in _OF_SHAPES:
        return [MOVES[call.name](call.options, np.empty(call.inputs[0].shape, call.inputs[0].dtype))]
    if call.name == "GATHER" and isinstance(index := call.inputs[1], Cells):
        return [_picked(call, index)]
    if call.name == "CONCATENATION" and (call.result.dtype == "uint8" or call.options.fusedActivationFunction):
        raise Unsupported("of uint8, or with an activation")
    places = range(len(call.inputs))[_DATA.get(call.name, slice(1))]
    has_cells, dtype = any(isinstance(call.inputs[n], Cells) for n in places), call.inputs[places[0]].dtype
    inputs = [
        call.cells(n).addresses if has_cells and n in places else call.constant(n) for n in range(len(call.inputs))
    ]
    results = MOVES[call.name](call.options, *inputs)
    arrays = map(np.asarray, results if isinstance(results, list) else [results])
    return [Cells(array, dtype) if has_cells else array for array in arrays]


def _picked(call: Call, index: Cells) -> Cells:
    """Returns what a GATHER picks. A stream picks one of two: a network's first state, or the one that it kept."""
    axis = getattr(call.options, "axis", 0)
    if call.inputs[0].shape[axis] != 2 or index.addresses.size != 1:
        return gathered(call, index)
    x = call.cells()
    first, second = (Cells(x.addresses.take(np.full(index.shape, row), axis), x.dtype) for row in (0, 1))
    return chosen(call.program, index, second, first)
