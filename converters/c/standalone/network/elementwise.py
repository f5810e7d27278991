"""The ops that work value by value. Integer forms follow TFLite's reference kernels, rounding included."""

from collections.abc import Callable

import numpy as np

from ...text import call, plus
from .calls import Call, scaled
from .loops import literal, mapped
from .program import Cells, Unsupported

#: Where it is cheap to, a choice is written as a maximum or a magnitude, which compilers turn into vector code.
_OF_FLOATS = {
    "ABS": "fabsf(a)",
    "ADD": "a + b",
    "CEIL": "ceilf(a)",
    "COS": "cosf(a)",
    "DIV": "a / b",
    "ELU": "a < 0 ? expm1f(a) : a",
    "EXP": "expf(a)",
    "FLOOR": "floorf(a)",
    "GELU": "0.5f * a * erfcf(-0.70710677f * a)",
    "HARD_SWISH": "a * net_smaller(6.0f, net_larger(0.0f, a + 3.0f)) * 0.16666667f",
    "LEAKY_RELU": "{pick}(a, {alpha} * a)",
    "LOG": "logf(a)",
    "LOGISTIC": "1.0f / (1.0f + expf(-a))",
    "MAXIMUM": "net_larger(b, a)",
    "MINIMUM": "net_smaller(b, a)",
    "MUL": "a * b",
    "NEG": "-a",
    "POW": "powf(a, b)",
    "PRELU": "0.5f * (a + fabsf(a) + b * (a - fabsf(a)))",
    "RELU": "net_larger(0.0f, a)",
    "RELU6": "net_smaller(6.0f, net_larger(0.0f, a))",
    "RELU_0_TO_1": "net_smaller(1.0f, net_larger(0.0f, a))",
    "RELU_N1_TO_1": "net_smaller(1.0f, net_larger(-1.0f, a))",
    "ROUND": "rintf(a)",
    "RSQRT": "1.0f / sqrtf(a)",
    "SIGN": "(float)((a > 0) - (a < 0))",
    "SIN": "sinf(a)",
    "SQRT": "sqrtf(a)",
    "SQUARE": "a * a",
    "SQUARED_DIFFERENCE": "(a - b) * (a - b)",
    "SUB": "a - b",
    "TANH": "tanhf(a)",
}
_APPROXIMATE_GELU = "0.5f * a * (1.0f + tanhf(0.7978846f * (a + 0.044715f * a * a * a)))"
_COMPARISONS = {
    "EQUAL": "==",
    "GREATER": ">",
    "GREATER_EQUAL": ">=",
    "LESS": "<",
    "LESS_EQUAL": "<=",
    "NOT_EQUAL": "!=",
}
_OF_TRUTH_VALUES = {"LOGICAL_AND": "a && b", "LOGICAL_NOT": "!a", "LOGICAL_OR": "a || b", "SELECT_V2": "a ? b : c"}
_BYTES = ("int8", "uint8")
#: These have a result for each code alone, which the reference kernels can work out now.
BY_TABLE = {*_OF_FLOATS, "QUANTIZE"}


def is_table(op: Call) -> bool:
    """Returns whether the op takes each byte to a byte."""
    return op.name in BY_TABLE and len(op.inputs) == 1 and op.info().dtype in _BYTES and op.result.dtype in _BYTES


def looked_up(op: Call, codes: np.ndarray, results: np.ndarray) -> Cells:
    """Returns the op's result, given its `results` for all the `codes` in rising order."""
    offset, lowest = int(results[0]) - int(codes[0]), int(codes[0])
    if np.all(results.astype(int) - codes == offset):
        return mapped(op.program, results.dtype, plus("a", offset), *op.inputs)
    return mapped(op.program, results.dtype, f"table[{plus('a', -lowest)}]", *op.inputs, table=results)


def _arithmetic(op: Call) -> str:
    if op.is_float:
        is_approximate = op.name == "GELU" and op.options.approximate
        text = _APPROXIMATE_GELU if is_approximate else _OF_FLOATS[op.name]
        alpha = float(getattr(op.options, "alpha", 0))
        return op.limited(text.format(alpha=literal(alpha), pick="net_larger" if alpha <= 1 else "net_smaller"))
    if op.name not in _OF_INTEGERS:
        raise op.of_these_types()
    op.require_types(*_BYTES, "int16")
    return _OF_INTEGERS[op.name](op)


def _on_one_scale(op: Call, bits: int) -> tuple[str, str, float]:
    """Returns both operands in steps of one size, with `bits` more bits, and that size."""
    common = 2 * max(op.scale(0), op.scale(1))
    a, b = (scaled(f"{op.steps(n)} * {1 << bits}", op.scale(n) / common) for n in (0, 1))
    return a, b, common / (1 << bits)


def _sum(op: Call) -> str:
    sign = "+" if op.name == "ADD" else "-"
    if op.scale(0) == op.scale(1) == op.scale(None):
        return op.stored(f"{op.steps(0)} {sign} {op.steps(1)}")
    is_wide = op.result.dtype == "int16"
    if is_wide and op.options.potScaleInt16:
        raise op.of_these_types()
    a, b, step = _on_one_scale(op, 15 if is_wide else 20)
    return op.stored(scaled(f"{a} {sign} {b}", step / op.scale(None)))


def _squared_difference(op: Call) -> str:
    op.require_types("int8")
    a, b, step = _on_one_scale(op, 7)
    return op.stored(scaled(f"({a} - {b}) * ({a} - {b})", step * step / op.scale(None)))


def _product(op: Call) -> str:
    first, second, result = np.array([op.scale(0), op.scale(1), op.scale(None)], np.float32)
    return scaled(f"{op.steps(0)} * {op.steps(1)}", float(first * second / result))


def _prelu(op: Call) -> str:
    rising = scaled(op.steps(0), float(np.float32(op.scale()) / np.float32(op.scale(None))))
    return op.stored(f"({op.steps(0)} >= 0 ? {rising} : {_product(op)})")


_OF_INTEGERS: dict[str, Callable[[Call], str]] = {
    "ADD": _sum,
    "MAXIMUM": lambda op: "a > b ? a : b",
    "MINIMUM": lambda op: "a < b ? a : b",
    "MUL": lambda op: op.stored(_product(op)),
    "PRELU": _prelu,
    "SQUARED_DIFFERENCE": _squared_difference,
    "SUB": _sum,
}


def _quantize(op: Call) -> str:
    if not op.is_float:
        return op.stored(scaled(op.steps(0), op.scale() / op.scale(None)))
    limits = (literal(float(code - op.result.zero_point)) for code in op.limits)
    return plus(call("net_rounded", f"a / {literal(op.scale(None))}", *limits), op.result.zero_point)


def _cast(op: Call) -> str:
    if op.result.dtype == "bool":
        return "a != 0"
    if op.result.dtype == "float32":
        return "(float)a"
    # C leaves a float that no int32 holds undefined.
    whole = "(int32_t)net_smaller(net_larger(a, -2147483648.0f), 2147483520.0f)" if op.is_float else "a"
    return whole if op.result.dtype == "int32" else f"({op.result.dtype}_t){whole}"


def _comparison(op: Call) -> str:
    if op.info().scale:
        raise op.of_these_types()
    return f"a {_COMPARISONS[op.name]} b"


def _select(op: Call) -> str:
    if op.inputs[0].shape not in ((), op.inputs[1].shape):
        raise Unsupported("by rows")
    return "a ? b : c"


def _rule(expression: Callable[[Call], str]) -> Callable[[Call], Cells]:
    return lambda op: mapped(op.program, op.result.dtype, expression(op), *op.inputs)


RULES = {
    **dict.fromkeys(_OF_FLOATS, _rule(_arithmetic)),
    **dict.fromkeys(_COMPARISONS, _rule(_comparison)),
    **dict.fromkeys(_OF_TRUTH_VALUES, _rule(lambda op: _OF_TRUTH_VALUES[op.name])),
    "SELECT": _rule(_select),
    "CAST": _rule(_cast),
    "DEQUANTIZE": _rule(lambda op: f"(float){op.steps(0)} * {literal(op.scale())}"),
    "QUANTIZE": _rule(_quantize),
}
