"""GATHER at places that are worked out as the C runs, as in the walk down a decision tree."""

import math

import numpy as np

from ...text import block, call
from .calls import Call
from .loops import C_TYPES, in_one_piece
from .program import Cells, Places, Program, Unsupported, Value


def gathered(op: Call, indices: Cells) -> Cells:
    """Returns the items of the op's first input at these indices. An index out of range takes the nearest item."""
    program, shape = op.program, op.inputs[0].shape
    if getattr(op.options, "batchDims", 0) or indices.dtype != np.int32:
        raise Unsupported("at places that it works out as it runs, for a batch or in 64 bits")
    axis = getattr(op.options, "axis", 0) % len(shape)
    table, indices = _held_once(program, op.inputs[0]), in_one_piece(program, indices)
    result = program.new((*shape[:axis], *indices.shape, *shape[axis + 1 :]), table.dtype)
    rows, count, width = math.prod(shape[:axis]), indices.addresses.size, math.prod(shape[axis + 1 :])
    item = f"(row * {shape[axis]} + net_limited(places[i], 0, {shape[axis] - 1})) * {width} + j"
    lines = [block(f"for (int j = 0; j < {width}; j++)", [f"*out++ = x[{item}];"])]
    lines = [block(f"for (int row = 0; row < {rows}; row++)", [block(f"for (int i = 0; i < {count}; i++)", lines)])]

    def write(places: Places) -> list[str]:
        kind = C_TYPES[table.dtype.name]
        parameters = f"{kind} *RESTRICT out, const {kind} *RESTRICT x, const net_int32 *RESTRICT places"
        function = places.code.function("static void", "net_gather", parameters, lines, "For GATHER.")
        return [f"{call(function, *map(places.start_of, (result, table, indices)))};"]

    return program.add(result, [table, indices], write)


def _held_once(program: Program, x: Value) -> Cells:
    """Returns a tensor in one piece. Every op that reads a constant table shares its buffer."""
    if isinstance(x, Cells):
        return in_one_piece(program, x)
    alike = (own for own in program.buffers if own.values is not None and own.dtype == x.dtype)
    known = next((own for own in alike if np.array_equal(own.values, x.ravel())), None)  # type: ignore[arg-type]
    return in_one_piece(program, known.cells if known else program.cells(x))
