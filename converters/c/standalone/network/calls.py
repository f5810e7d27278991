"""One op of a network with its inputs, and the integer arithmetic that TFLite defines for its scales."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.runtime.flatbuffer import TensorInfo

from ....tflite import operators
from ...text import call, plus
from .loops import literal
from .program import Cells, Program, Unsupported, Value

_ACTIVATIONS = {0: (-math.inf, math.inf), 1: (0.0, math.inf), 2: (-1.0, 1.0), 3: (0.0, 6.0)}


@dataclass(frozen=True)
class Call:
    """An op that is being compiled. An optional input that it lacks is left out of `inputs`."""

    program: Program
    name: str
    options: Any
    inputs: list[Value]
    #: The file's tensors for the inputs, and the types of the results.
    tensors: list[schema.TensorT]
    results: list[TensorInfo]

    @property
    def result(self) -> TensorInfo:
        """The type of the first result. Its stored shape may be out of date."""
        return self.results[0]

    @property
    def is_float(self) -> bool:
        """Whether the first input is float32."""
        return self.inputs[0].dtype == np.float32

    def info(self, position: int = 0) -> TensorInfo:
        """Returns an input's type."""
        return operators.info_of(self.tensors[position])

    def scale(self, position: int | None = 0) -> float:
        """Returns the scale of an input, or for None that of the result."""
        if not (scale := (self.result if position is None else self.info(position)).scale):
            raise self.of_these_types()
        return scale

    def cells(self, position: int = 0) -> Cells:
        """Returns an input as addresses."""
        return self.program.cells(self.inputs[position])

    def constant(self, position: int) -> np.ndarray:
        """Returns an input that must be known now, such as weights."""
        if isinstance(value := self.inputs[position], Cells):
            raise Unsupported("with weights or sizes that it works out as it runs")
        return value

    def require_types(self, *dtypes: str) -> None:
        """Raises unless the first input has one of these types, and the result has the same."""
        if self.info().dtype not in dtypes or self.result.dtype != self.info().dtype:
            raise self.of_these_types()

    def of_these_types(self) -> Unsupported:
        """Returns the error for an op that has a C form only for other types."""
        return Unsupported(f"from {self.info().dtype} to {self.result.dtype}")

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest result that the type and the fused activation allow, as they are stored."""
        if (activation := getattr(self.options, "fusedActivationFunction", 0)) not in _ACTIVATIONS:
            raise Unsupported("with a fused tanh")
        if self.result.dtype == "float32":
            return _ACTIVATIONS[activation]
        codes, scale = np.iinfo(self.result.dtype), np.float32(self.result.scale or 1)
        steps = np.array(_ACTIVATIONS[activation], np.float32) / scale
        low, high = np.clip(np.trunc(steps + np.copysign(0.5, steps)) + self.result.zero_point, codes.min, codes.max)
        return int(low), int(high)

    def limited(self, expression: str) -> str:
        """Returns the C that keeps a result within its `limits`."""
        low, high = self.limits
        if self.result.dtype != "float32":
            return call("net_limited", expression, literal(low), literal(high))
        # In this order, NaN stays NaN.
        expression = call("net_larger", literal(low), expression) if math.isfinite(low) else expression
        return call("net_smaller", literal(high), expression) if math.isfinite(high) else expression

    def stored(self, steps: str) -> str:
        """Returns the C for the integer result, from its number of steps away from zero."""
        return self.limited(plus(steps, self.result.zero_point))

    def steps(self, position: int) -> str:
        """Returns the C for how many steps from zero the operand a or b lies."""
        zero_point = self.info(position).zero_point
        return f"({plus('ab'[position], -zero_point)})" if zero_point else "ab"[position]


def multiplier_of(factor: float) -> tuple[int, int]:
    """Returns the `multiplier` and the `shift` for which `factor` is `multiplier / 2**(31 + shift)`."""
    fraction, exponent = math.frexp(factor)
    multiplier = math.floor(fraction * 2**31 + 0.5)
    if multiplier == 2**31:
        multiplier, exponent = multiplier // 2, exponent + 1
    if exponent > 30:
        raise Unsupported("with a scale that overflows")
    # TFLite takes a smaller factor as 0. This one gives the same, and keeps the multiplier's leading bit in its place.
    return (multiplier, -exponent) if multiplier and exponent >= -31 else (2**30, 31)


def scaled(expression: str, factor: float) -> str:
    """Returns the C for an integer times a constant factor."""
    return expression if factor == 1 else call("net_scaled", expression, *multiplier_of(factor))
