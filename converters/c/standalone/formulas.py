"""The IR ops that work on each value alone, as C expressions. A chain of them makes one loop."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.node import Node

from ..text import block, call
from .arithmetic import Arithmetic
from .body import Array, Body

_FUNCTIONS = {
    "abs": "absolute",
    "exp": "exponential",
    "floor": "round_down",
    "log": "logarithm",
    "reciprocal_or_one": "reciprocal_or_one",
    "rsqrt": "reciprocal_root",
    "sqrt": "square_root",
}


class Formulas:
    """Writes the loop of a chain. `inputs` gives each op's inputs, and `operands` the arrays that the chain reads."""

    _TYPE = "value"

    def __init__(
        self, body: Body, math: Arithmetic, inputs: dict[Node, tuple[Node, ...]], operands: dict[Node, Array]
    ) -> None:
        self._body, self._math, self._inputs, self._operands = body, math, inputs, operands
        self._lines: list[str] = []

    def loop(self, last: Node, result: Array) -> str:
        """Returns the loop that writes each value of `last` into `result`."""
        final = self._expression(last)
        return block(f"for (int i = 0; i < {result.width}; i++)", [*self._lines, f"{result}[i] = {final};"])

    def _expression(self, node: Node) -> str:
        if node in self._operands:
            return self._element(self._operands[node])
        return FORMULAS[type(node.op)](self, node, node.op, *map(self._expression, self._inputs[node]))

    def _let(self, node: Node, expression: str) -> str:
        self._lines.append(f"const {self._TYPE} {(name := self._body.name(node.origin.title))} = {expression};")
        return name

    def _element(self, x: Array) -> str:
        return self._math.element(x, "i" if x.width > 1 else "0")

    def _operator(self, name: str, a: str, b: str) -> str:
        return self._math.operator(name, a, b)

    def _call(self, function: str, *arguments: str) -> str:
        return call(function, *arguments)

    def _value(self, x: float) -> str:
        return self._math.value(x)

    def _constant(self, node: Node, name: str, values: Any) -> str:
        if np.size(values) == 1:
            return self._math.number(float(np.ravel(values)[0]))
        return f"{self._table(node, name, values)}[i]"

    def _table(self, node: Node, name: str, values: np.ndarray) -> str:
        return self._math.numbers(name, np.broadcast_to(values, node.shape).ravel(), f"For {node.origin.title}.")

    def _affine(self, node: Node, op: ops.Affine, x: str) -> str:
        if np.any(op.factor != 1):
            x = self._let(node, self._operator("multiply", x, self._constant(node, "factors", op.factor)))
        if np.any(op.shift):
            x = self._let(node, self._operator("add", x, self._constant(node, "shifts", op.shift)))
        return x

    def _apply(self, node: Node, op: ops.Apply, x: str) -> str:
        if op.function == "square":
            return self._let(node, self._operator("multiply", x, x))
        return self._let(node, self._call(_FUNCTIONS[op.function], x))

    def _clip(self, node: Node, op: ops.Clip, x: str) -> str:
        for function, bound in (("maximum", op.low), ("minimum", op.high)):
            x = x if bound is None else self._let(node, self._call(function, x, self._value(bound)))
        return x

    def _combine(self, node: Node, op: ops.Combine, a: str, b: str) -> str:
        if op.operator == "modulo":
            times = self._call("round_down", self._operator("divide", a, b))
            return self._let(node, self._operator("subtract", a, self._let(node, self._operator("multiply", b, times))))
        write = self._call if op.operator in ("maximum", "minimum") else self._operator
        return self._let(node, write(op.operator, a, b))


class _BunchFormulas(Formulas):
    """Writes the same loop for Helium, which takes a bunch of values at a time."""

    _TYPE = "values"
    #: Whether the library has all that the loop calls.
    is_possible = True

    def loop(self, last: Node, result: Array) -> str:
        store = call("store_values", f"{result} + i", self._expression(last), "left")
        lines = [f"const int left = left_from(i, {result.width});", *self._lines, f"{store};"]
        return block(f"for (int i = 0; i < {result.width}; i += BUNCH)", lines)

    def _element(self, x: Array) -> str:
        if x.width == 1:
            return call("all_of", self._math.element(x, "0"))
        self.is_possible &= x.exponent is None
        return call("load_values", f"{x} + i", "left")

    def _operator(self, name: str, a: str, b: str) -> str:
        return self._call(name, a, b)

    def _call(self, function: str, *arguments: str) -> str:
        self.is_possible &= function in self._math.bunch_functions
        return call(f"{function}_each", *arguments)

    def _value(self, x: float) -> str:
        return call("all_of", self._math.value(x))

    def _constant(self, node: Node, name: str, values: Any) -> str:
        if np.size(values) == 1:
            return self._value(float(np.ravel(values)[0]))
        return call("load_values", f"{self._table(node, name, values)} + i", "left")


FORMULAS: dict[type, Callable[..., str]] = {
    ops.Affine: Formulas._affine,
    ops.Apply: Formulas._apply,
    ops.Clip: Formulas._clip,
    ops.Combine: Formulas._combine,
}


def write_loop(
    body: Body,
    math: Arithmetic,
    inputs: dict[Node, tuple[Node, ...]],
    operands: dict[Node, Array],
    last: Node,
    result: Array,
) -> None:
    """Writes the loop of a chain that ends in `last`, and before it Helium's form of that loop if there is one."""
    plain = Formulas(body, math, inputs, operands).loop(last, result)
    bunches = _BunchFormulas(body, math, inputs, operands)
    fast = bunches.loop(last, result)
    has_both = bunches.is_possible and result.width > 1
    body.lines += ["#if BUNCH > 1", fast, "#else", plain, "#endif"] if has_both else [plain]
