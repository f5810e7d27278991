"""The instructions that work value by value, copies included. Each becomes a small function with its sizes built in."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ...text import block, call, float_literal
from .nests import Loop, Nest, nests_of
from .program import Cells, Formula, Instruction, Places, Program, Value

#: The work area holds values of any type, so those of more than one byte have types that may alias.
C_TYPES = {
    "bool": "uint8_t", "uint8": "uint8_t", "int8": "int8_t", "int16": "net_int16", "int32": "net_int32",
    "float32": "net_float",
}  # fmt: skip
_COUNTERS = "ijklmnopqr"


def literal(x: "np.generic | float") -> str:
    """Returns the C for a number."""
    if not isinstance(x, float | np.floating):
        return "INT32_MIN" if x == -(2**31) else str(int(x))
    return ("INFINITY" if x > 0 else "-INFINITY") if math.isinf(x) else float_literal(float(x))


def table_of(places: Places, name: str, values: np.ndarray, about: str) -> str:
    """Adds a constant array, and returns its name."""
    kind = {"f": "float", "b": "uint8_t"}.get(values.dtype.kind, f"{values.dtype.name}_t")
    items = map(literal, values.ravel().tolist())
    return places.code.table(kind + " NET_ALIGNED" * (values.dtype == np.int8), name, items, about)


def mapped(
    program: Program, dtype: DTypeLike, expression: str, *operands: Value, table: np.ndarray | None = None
) -> Cells:
    """Returns the C `expression` of the broadcast operands, which it calls a, b and c. It may index the `table`."""
    result = program.new(np.broadcast_shapes(*(x.shape for x in operands)), dtype)
    inputs = (program.cells(x).moved(lambda each: np.broadcast_to(each, result.shape).ravel()) for x in operands)
    formula = Formula(program.title, result.dtype, expression, tuple(inputs), table)
    program.instructions.append(by_formula(result, formula))
    return result


def by_formula(result: Cells, formula: Formula) -> Instruction:
    """Returns the instruction that fills a whole buffer."""

    def write(places: Places) -> list[str]:
        return [_loop_call(places, formula, nest) for nest in _nests(places, result, *formula.inputs)]

    return Instruction(formula.titles, result, formula.inputs, write, formula=formula)


def copied(program: Program, x: Value) -> Cells:
    """Returns the tensor in a buffer of its own."""
    source, result = program.cells(x), program.new(x.shape, x.dtype)
    return program.add(result, [source], lambda places: copy_statements(places, result, source))


def in_one_piece(program: Program, x: Value) -> Cells:
    """Returns the tensor as a kernel takes it. It is copied only if its values do not follow each other already."""
    if isinstance(x, Cells) and np.all(np.diff(x.addresses.ravel()) == 1):
        return x
    return copied(program, x)


def chosen(program: Program, condition: Cells, if_true: Value, if_false: Value) -> Cells:
    """Returns one of two whole tensors, by a condition of one value."""
    ways = [program.cells(x) for x in (if_true, if_false)]
    result = program.new(if_true.shape, if_true.dtype)

    def write(places: Places) -> list[str]:
        yes, no = (copy_statements(places, result, way) for way in ways)
        return [f"{block(f'if (*({places.start_of(condition)}))', yes)} {block('else', no)}"]

    return program.add(result, [condition, *ways], write)


def copy_statements(places: Places, target: Cells, source: Cells) -> list[str]:
    """Returns the statements that copy `source` to `target`, which must not overlap."""
    formula = Formula("copy", source.dtype, "a", (source,))
    return [_copy_of_runs(places, nest) or _loop_call(places, formula, nest) for nest in _nests(places, target, source)]


def _nests(places: Places, *tensors: Cells) -> list[Nest]:
    return nests_of(*(places.placed(x.addresses).ravel() for x in tensors))


def _constant_at(places: Places, address: int) -> np.ndarray | None:
    """Returns the value of a constant that is the same throughout."""
    values = places.buffer(address).values
    return values if values is not None and values.size == 1 else None


def _copy_of_runs(places: Places, nest: Nest) -> str | None:
    """Returns a copy whose innermost loop is a memcpy or a memset, if it can be one."""
    (target, source), (inner, *outer) = nest.starts, nest.loops or [Loop(1, (1, 1))]
    constant, size = _constant_at(places, source), inner.count * places.buffer(target).dtype.itemsize
    # In a loop, a call costs more than copying a few bytes one by one.
    if inner.strides[0] != 1 or (outer and size < 8):
        return None
    to = places.pointer(target) + _offset(outer, 0)
    if constant is not None and len(set(constant.tobytes())) == 1:
        return _in_loops(outer, [f"{call('memset', to, constant.tobytes()[0], size)};"])
    if constant is None and inner.strides[1] == 1:
        return _in_loops(outer, [f"{call('memcpy', to, places.pointer(source) + _offset(outer, 1), size)};"])
    return None


def _loop_call(places: Places, formula: Formula, nest: Nest) -> str:
    """Writes a nest as a function, and returns its call. Equal nests, such as an unrolled layer's, share one."""
    kind, starts, lines = C_TYPES[formula.dtype.name], enumerate(nest.starts[1:], 1), list[str]()
    parameters, arguments = [f"{kind} *RESTRICT out"], [places.pointer(nest.starts[0])]

    def named(x: Formula | Cells) -> str:
        if isinstance(x, Formula):
            value = expression_of(x)
        else:
            pointer, start = next(starts)
            if (constant := _constant_at(places, start)) is not None:
                return f"({literal(constant[0])})" if np.signbit(constant[0]) else literal(constant[0])
            value = f"in_{len(parameters)}[{_index(nest.loops, pointer)}]"
            parameters.append(f"const {C_TYPES[x.dtype.name]} *RESTRICT in_{len(parameters)}")
            arguments.append(places.pointer(start))
        lines.append(f"const {'float' if x.dtype == np.float32 else 'int32_t'} x{len(lines) + 1} = {value};")
        return f"x{len(lines)}"

    def expression_of(x: Formula) -> str:
        names = dict(zip("abc", map(named, x.operands), strict=False))
        if x.table is not None:
            names["table"] = table_of(places, "net_table", x.table, f"For {x.title}.")
        return re.sub(r"\b([abc]|table)\b", lambda match: names[match[0]], x.expression)

    value = expression_of(formula)
    lines.append(f"out[{_index(nest.loops, 0)}] = {value if formula.dtype.itemsize == 4 else f'({kind})({value})'};")
    name, body = f"net_{formula.title.lower()}", [_in_loops(nest.loops, lines)]
    function = places.code.function("static void", name, ", ".join(parameters), body, f"For {formula.titles}.")
    return f"{call(function, *arguments)};"


def _in_loops(loops: Sequence[Loop], lines: list[str]) -> str:
    for counter, loop in zip(_COUNTERS, loops, strict=False):
        lines = [block(f"for (int {counter} = 0; {counter} < {loop.count}; {counter}++)", lines)]
    return "\n".join(lines)


def _index(loops: Sequence[Loop], pointer: int) -> str:
    strides = [(loop.strides[pointer], counter) for counter, loop in zip(_COUNTERS, loops, strict=False)]
    terms = (counter if stride == 1 else f"{stride} * {counter}" for stride, counter in reversed(strides) if stride)
    return " + ".join(terms).replace("+ -", "- ") or "0"


def _offset(loops: Sequence[Loop], pointer: int) -> str:
    return f" + ({_index(loops, pointer)})" if loops else ""
