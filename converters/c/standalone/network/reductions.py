"""Pools, and the reductions, which are pools over whole axes."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...text import block, call, plus
from .calls import Call, multiplier_of
from .loops import C_TYPES, in_one_piece, literal
from .program import Cells, Places, Program
from .windows import Axis, axes_of

SUM, LARGEST, SMALLEST = "total + a", "a > total ? a : total", "a < total ? a : total"


@dataclass(frozen=True)
class Fold:
    """The C that takes a `total` and a value `a` to the next total, and that for the result, which may use `count`."""

    step: str
    finish: str = "total"

    def first(self, *, is_float: bool) -> str:
        """Returns the C for the total of no values."""
        lowest, highest = ("-INFINITY", "INFINITY") if is_float else ("INT32_MIN", "INT32_MAX")
        return {SUM: "0", LARGEST: lowest, SMALLEST: highest}[self.step]


def _pooled(program: Program, x: Cells, down: Axis, across: Axis, fold: Fold) -> Cells:
    """Folds each window of [batch, height, width, channels]. Padding is left out of a window."""
    x, is_float, (batch, _, _, channels) = in_one_piece(program, x), x.dtype == np.float32, x.shape
    result = program.new((batch, down.outputs, across.outputs, channels), x.dtype)
    totals, number = program.new([channels], np.float32 if is_float else np.int32), "float" if is_float else "int32_t"
    kinds, title = [C_TYPES[each.dtype.name] for each in (result, x, totals)], program.title

    def each_channel(*lines: str) -> str:
        return block(f"for (int i = 0; i < {channels}; i++)", lines)

    def extent(axis: Axis, counter: str, first: str, stop: str) -> str:
        start = plus(f"{counter} * {axis.stride}", -axis.before)
        ends = [start, plus(f"{counter} * {axis.stride}", axis.kernel - axis.before)]
        ends = [call("net_limited", end, 0, axis.size) for end in ends] if axis.before or axis.after else ends
        return f"const int {first} = {ends[0]}, {stop} = {ends[1]};"

    step = f"const {number} a = x[(y * {across.size} + z) * {channels} + i], total = totals[i];"
    window = block("for (int z = left; z < right; z++)", [each_channel(step, f"totals[i] = {fold.step};")])
    lines = [
        extent(down, "row", "top", "bottom"),
        extent(across, "column", "left", "right"),
        *["const int count = (bottom - top) * (right - left);"] * ("count" in fold.finish),
        each_channel(f"totals[i] = {fold.first(is_float=is_float)};"),
        block("for (int y = top; y < bottom; y++)", [window]),
        each_channel(f"const {number} total = totals[i];", f"out[i] = ({kinds[0]})({fold.finish});"),
    ]
    lines = [block(f"for (int column = 0; column < {across.outputs}; column++, out += {channels})", lines)]
    lines = [block(f"for (int row = 0; row < {down.outputs}; row++)", lines)]
    lines = [block(f"for (int n = 0; n < {batch}; n++, x += {x.addresses[0].size})", lines)] if batch > 1 else lines

    def write(places: Places) -> list[str]:
        parameters = "{} *RESTRICT out, const {} *RESTRICT x, {} *RESTRICT totals".format(*kinds)
        function = places.code.function("static void", f"net_{title.lower()}", parameters, lines, f"For {title}.")
        return [f"{call(function, *map(places.start_of, (result, x, totals)))};"]

    return program.add(result, [x], write, totals)


def reduced(program: Program, x: Cells, axes: list[int], fold: Fold) -> Cells:
    """Folds these axes, which are in rising order, and keeps each with a size of 1."""
    others = [axis for axis in range(len(x.shape)) if axis not in axes]
    before = [axis for axis in others if axis < max(axes, default=0)]
    rows, count = (math.prod(x.shape[axis] for axis in each) for each in (before, axes))
    order = [*before, *axes, *others[len(before) :]]
    grid = x.moved(lambda addresses: addresses.transpose(order).reshape(1, rows, count, -1))
    result = _pooled(program, grid, Axis(rows, rows), Axis(count, 1, count), fold)
    return result.reshape(*(1 if axis in axes else size for axis, size in enumerate(x.shape)))


def _pool(op: Call) -> Cells:
    op.require_types("float32", "int8", "int16")
    mean = "total / (float)count" if op.is_float else "net_divided(total, count)"
    fold = Fold(LARGEST, op.limited("total")) if op.name == "MAX_POOL_2D" else Fold(SUM, op.limited(mean))
    return _pooled(op.program, op.cells(), *axes_of(op, (op.options.filterHeight, op.options.filterWidth)), fold)


def _reduction(op: Call) -> Cells:
    op.require_types("float32", "int8")
    x = op.cells()
    axes = np.unique(op.constant(1) % len(x.shape)).tolist()
    count = math.prod(x.shape[axis] for axis in axes)
    if op.name in ("REDUCE_MAX", "REDUCE_MIN"):
        fold = Fold(LARGEST if op.name == "REDUCE_MAX" else SMALLEST)
    elif op.is_float:
        fold = Fold(SUM, f"total / {literal(float(count))}" if op.name == "MEAN" else "total")
    else:
        multiplier, shift = multiplier_of(op.scale() / op.scale(None))
        if op.name == "MEAN":
            # The reference kernel folds the division into the multiplier, in this way.
            bits = min(count.bit_length() - 1, 31 - shift)
            multiplier, shift = (multiplier << bits) // count, shift + bits
        steps = plus("total", -count * op.info().zero_point)
        fold = Fold(SUM, op.stored(call("net_scaled", steps, multiplier, shift)))
    result = reduced(op.program, x, axes, fold)
    return result if op.options.keepDims else result.moved(lambda addresses: addresses.squeeze(tuple(axes)))


RULES: dict[str, Callable[[Call], Cells]] = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), _pool),
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "REDUCE_MIN", "SUM"), _reduction),
}
