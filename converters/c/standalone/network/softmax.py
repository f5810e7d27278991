"""The softmax and its kin, as reductions and ops that work value by value."""

import math
from collections.abc import Callable

import numpy as np

from .calls import Call, multiplier_of
from .loops import literal, mapped
from .program import Cells, Unsupported
from .reductions import LARGEST, SUM, Fold, reduced

#: An int8 softmax takes the exponential of numbers with so many fraction bits, and sums at most so many results.
_FRACTION_BITS, _MOST_CLASSES = 26, 4095


def _along_last(op: Call, x: Cells, fold: Fold) -> Cells:
    return reduced(op.program, x, [len(x.shape) - 1], fold)


def _softmax(op: Call) -> Cells:
    program, x, beta = op.program, op.cells(), float(getattr(op.options, "beta", 1))
    op.require_types("float32", *["int8"] * (op.name == "SOFTMAX"))
    largest = _along_last(op, x, Fold(LARGEST))
    if op.is_float:
        powers = mapped(program, np.float32, f"expf({literal(beta)} * (a - b))", x, largest)
        total = _along_last(op, powers, Fold(SUM))
        if op.name == "SOFTMAX":
            return mapped(program, np.float32, "a / b", powers, total)
        return mapped(program, np.float32, "a - b - c", x, largest, mapped(program, np.float32, "logf(a)", total))
    if x.shape[-1] > _MOST_CLASSES:
        raise Unsupported(f"in int8 of over {_MOST_CLASSES:,} values")
    table = _powers(beta * op.scale())
    powers = mapped(program, np.int32, f"table[smaller(b - a, {len(table) - 1})]", x, largest, table=table)
    total = _along_last(op, mapped(program, np.int32, "((a >> 11) + 1) >> 1", powers), Fold(SUM))
    return mapped(program, np.int8, "smaller(net_share(a, b) - 128, 127)", powers, total)


def _powers(scale: float) -> np.ndarray:
    """Returns `exp(-scale * n)` in steps of 2^-31 as TFLite's softmax rounds it, from n = 0 until that is 0."""

    def times(a: np.ndarray, b: np.ndarray | int) -> np.ndarray:
        return (a * b + 2**30) >> 31

    multiplier, shift = multiplier_of(min(scale * 2**_FRACTION_BITS, 2**30 - 1))
    steps = np.arange(min(255, math.floor(31 * 2.0 ** (_FRACTION_BITS + shift))) + 1)
    exponents, quarter = times(-steps << -shift, multiplier), 2 ** (_FRACTION_BITS - 2)
    # A series around -1/8 covers the last quarter, and each higher bit of the exponent is a factor.
    part = exponents % quarter - quarter
    x = (part << (31 - _FRACTION_BITS)) + 2**28
    square = times(x, x)
    higher = (times(((times(square, square) + 2) >> 2) + times(square, x), round(2**31 / 3)) + square + 1) >> 1
    centre = round(math.exp(-1 / 8) * 2**31)
    powers = centre + times(x + higher, centre)
    for bit in range(7):
        factor = round(math.exp(-(2.0 ** (bit - 2))) * 2**31)
        powers = np.where((part - exponents) & (quarter << bit), times(powers, factor), powers)
    return np.append(np.trim_zeros(np.where(exponents, powers, 2**31 - 1), "b"), 0).astype(np.int32)


def _l2_normalization(op: Call) -> Cells:
    op.require_types("float32")
    squares = mapped(op.program, np.float32, "a * a", op.cells())
    length = _along_last(op, squares, Fold(SUM, "net_larger(1e-6f, sqrtf(total))"))
    return mapped(op.program, np.float32, op.limited("a / b"), op.cells(), length)


RULES: dict[str, Callable[[Call], Cells]] = {
    **dict.fromkeys(("LOG_SOFTMAX", "SOFTMAX"), _softmax),
    "L2_NORMALIZATION": _l2_normalization,
}
