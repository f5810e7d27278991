"""A builder of integer graphs, in which every scale is chosen by hand.

A tensor's `top` is the value of its full scale. An op saturates there, and the graphs use that on purpose.
Reshapes are put off until an op needs them, because on TFLite Micro every op costs arena.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

from tflite_mel.errors import MelError

from .. import operators

#: TFLite Micro joins at most ten tensors.
_MAX_JOINED = 10


@dataclass(frozen=True)
class Tensor:
    graph: "Graph" = field(repr=False)
    index: int
    shape: tuple[int, ...]
    scale: float
    zero_point: int = 0

    @property
    def top(self) -> float:
        return self.scale * self.graph.full

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def reshape(self, *shape: int) -> "Tensor":
        known = math.prod(n for n in shape if n != -1)
        return replace(self, shape=tuple(self.size // known if n == -1 else int(n) for n in shape))

    def __getitem__(self, key: tuple[slice, ...]) -> "Tensor":
        return self.graph.slice(self, key)


class Graph:
    def __init__(self, dtype: str) -> None:
        self.model = operators.empty_model()
        self.dtype = dtype
        self.full = -float(np.iinfo(dtype).min)
        self._reshaped: dict[tuple[int, tuple[int, ...]], int] = {}
        self._constants: dict[tuple[Any, ...], int] = {}

    def input(self, shape: Sequence[int], scale: float) -> Tensor:
        x = Tensor(self, operators.add_tensor(self.model, shape, self.dtype, scale), tuple(shape), scale)
        self.model.subgraphs[0].inputs.append(x.index)
        return x

    def output(self, x: Tensor) -> None:
        self.model.subgraphs[0].outputs.append(self._stored(x))

    def constant(self, values: ArrayLike, scale: float | None = None, zero_point: int = 0) -> Tensor:
        """By default a single value is held exactly, and several as finely as the type allows."""
        values = np.atleast_1d(values)
        scale = scale or float(abs(values).max()) / (self.full / 2 if values.size == 1 else self.full - 1) or 2.0**-20
        codes = np.clip(np.rint(values / scale) + zero_point, -self.full, self.full - 1).astype(self.dtype)
        return Tensor(self, self._constant(codes, scale, zero_point), codes.shape, scale, zero_point)

    # Moving data

    def per_clip(self, x: Tensor, like: Tensor, *trailing: int) -> Tensor:
        return x.reshape(like.shape[0], -1, *trailing)

    def trim_like(self, x: Tensor, like: Tensor, factor: int = 1) -> Tensor:
        return x[:, : like.shape[1] * factor]

    def slice(self, x: Tensor, key: tuple[slice, ...]) -> Tensor:
        key = (*key, *[slice(None)] * (len(x.shape) - len(key)))
        begin, end, steps = zip(*(part.indices(n) for part, n in zip(key, x.shape, strict=True)), strict=True)
        shape = tuple(np.subtract(end, begin).tolist())
        if shape == x.shape:
            return x
        inputs = [self._stored(x), *map(self._integers, (begin, end, steps))]
        return self._op_like("STRIDED_SLICE", inputs, shape, x, schema.StridedSliceOptionsT())

    def concat(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor:
        if len(parts) > _MAX_JOINED:
            return self.concat([self.concat(parts[:_MAX_JOINED], axis), *parts[_MAX_JOINED:]], axis)
        if len(parts) == 1:
            return parts[0]
        assert all(part.scale == parts[0].scale for part in parts)
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        axis %= len(shape)
        stored = [self._stored_shape(part) for part in parts]
        # End to end, the parts can be joined in the shapes that they have, along their first real axis.
        first = min(len(each) - len(_squeezed(each[:-1])) - 1 for each in stored)
        if math.prod(shape[:axis]) == 1 and len({(len(each), each[first + 1 :]) for each in stored}) == 1:
            joined = [*stored[0][:first], sum(each[first] for each in stored), *stored[0][first + 1 :]]
            inputs, options = [part.index for part in parts], schema.ConcatenationOptionsT(axis=first)
            return self._op_like("CONCATENATION", inputs, joined, parts[0], options).reshape(*shape)
        options = schema.ConcatenationOptionsT(axis=axis)
        return self._op_like("CONCATENATION", [*map(self._stored, parts)], shape, parts[0], options)

    def pad_time(self, x: Tensor, before: int, after: int) -> Tensor:
        if not before and not after:
            return x
        paddings = self._integers([[0, 0], [before, after], *[[0, 0]] * (len(x.shape) - 2)])
        return self._op_like(
            "PAD", [self._stored(x), paddings], [x.shape[0], before + x.shape[1] + after, *x.shape[2:]], x
        )

    def fit_time(self, x: Tensor, length: int) -> Tensor:
        return self.pad_time(x, 0, max(0, length - x.shape[1]))[:, :length]

    def reverse_time(self, x: Tensor) -> Tensor:
        return self._op_like(
            "REVERSE_V2", [self._stored(x), self._integers([1])], x.shape, x, schema.ReverseV2OptionsT()
        )

    def transpose(self, x: Tensor, *order: int) -> Tensor:
        shape = [x.shape[axis] for axis in order]
        moved = [axis for axis in order if x.shape[axis] > 1]
        if moved == sorted(moved):
            return x.reshape(*shape)
        return self._op_like("TRANSPOSE", [self._stored(x), self._integers(order)], shape, x)

    # Arithmetic

    def abs(self, x: Tensor) -> Tensor:
        return self._op_like("ABS", [x.index], self._stored_shape(x), x).reshape(*x.shape)

    def add(self, a: Tensor, b: Tensor, top: float | None = None, *, zero_point: int = 0) -> Tensor:
        return self._binary("ADD", a, b, top, zero_point, schema.AddOptionsT(potScaleInt16=False))

    def add_constant(self, x: Tensor, values: ArrayLike, top: float, *, zero_point: int = 0) -> Tensor:
        """Where there is a value for each of x's, they take the shape that x is stored in."""
        values = np.asarray(values)
        shape = self._stored_shape(x) if values.size == x.size else x.shape
        constant = self.constant(values.reshape(shape) if values.size == x.size else values)
        return self.add(x.reshape(*shape), constant, top, zero_point=zero_point).reshape(*x.shape)

    def sub(self, a: Tensor, b: Tensor, *, relu: bool = False) -> Tensor:
        activation = schema.ActivationFunctionType.RELU if relu else schema.ActivationFunctionType.NONE
        return self._binary("SUB", a, b, None, 0, schema.SubOptionsT(activation, potScaleInt16=False))

    def mul(self, a: Tensor, b: Tensor, top: float | None = None) -> Tensor:
        return self._binary("MUL", a, b, top, 0, schema.MulOptionsT())

    def maximum(self, a: Tensor, b: Tensor | float) -> Tensor:
        return self._binary("MAXIMUM", a, self._comparable(b, a), None, a.zero_point, None)

    def minimum(self, a: Tensor, b: Tensor | float) -> Tensor:
        return self._binary("MINIMUM", a, self._comparable(b, a), None, a.zero_point, None)

    def row_max(self, x: Tensor) -> Tensor:
        """The last axis becomes 1."""
        return self._max_over_width(x.reshape(1, -1, x.shape[-1], 1)).reshape(*x.shape[:-1], 1)

    def matmul(self, x: Tensor, matrix: np.ndarray, top: float, *, step: float | None = None) -> Tensor:
        """`x @ matrix`, with weights as wide as the activations. A stack of matrices goes with x's first axis."""
        step = step or float(abs(matrix).max()) / (self.full - 1) or 1.0
        if self.dtype == "int8":
            return self.dense(x, matrix, top, step=step)
        # FULLY_CONNECTED has int8 weights only. BATCH_MATMUL takes int16, and adds up in 64 bits.
        weights = self.constant(np.swapaxes(matrix, -1, -2), step)
        rows = x if matrix.ndim == 3 or len(self._stored_shape(x)) < 2 else x.reshape(*self._stored_shape(x))
        rows = rows if rows.shape[-1] == x.shape[-1] else x
        inputs, options = [self._stored(rows), weights.index], schema.BatchMatMulOptionsT(adjY=True)
        product = self._op("BATCH_MATMUL", inputs, [*rows.shape[:-1], matrix.shape[-1]], top / self.full, 0, options)
        return product.reshape(*x.shape[:-1], -1)

    def dense(self, x: Tensor, matrix: ArrayLike, top: float, *, step: float, bias: ArrayLike | None = None) -> Tensor:
        """`x @ matrix + bias`, with int8 weights that are multiples of `step`."""
        codes = np.rint(np.transpose(matrix) / step)
        assert abs(codes).max() <= 127
        inputs = [x.index, operators.add_constant(self.model, np.ascontiguousarray(codes, np.int8), step), -1]
        if bias is not None:
            inputs[2] = self._bias(bias, x.scale * step)
        shape = [x.size // x.shape[-1], len(codes)]
        product = self._op("FULLY_CONNECTED", inputs, shape, top / self.full, 0, schema.FullyConnectedOptionsT())
        return product.reshape(*x.shape[:-1], -1)

    def largest_product(self, x: Tensor, matrix: np.ndarray, *, step: float) -> Tensor:
        """`(x @ matrix).max(-1)`, flattened."""
        if self.dtype == "int8":
            return self.row_max(self.dense(x, matrix, x.top, step=step)).reshape(-1)
        # With the constant on the left, the products come out laid as the pooling needs them, and are not copied.
        inputs, count = len(matrix), matrix.shape[1]
        operands = [self.constant(matrix.T[None, None], step).index, self._stored(x.reshape(-1, inputs))]
        shape = [1, 1, count, x.size // inputs]
        products = self._op_like("BATCH_MATMUL", operands, shape, x, schema.BatchMatMulOptionsT(adjY=True))
        return self._max_over_width(products).reshape(-1)

    def column_sums(self, x: Tensor, weights: np.ndarray, divisor: float) -> Tensor:
        """[n, rows, columns] to [n, columns], over the divisor. The weights are from 0 to 1, and are rounded up."""
        count, rows, columns = x.shape
        codes = np.ceil(weights * 127).astype(np.int8).reshape(1, rows, 1, columns)
        inputs = [
            self._stored(x.reshape(count, rows, 1, columns)),
            operators.add_constant(self.model, codes, 1 / 127 / divisor),
            self._bias(np.zeros(columns), x.scale / 127 / divisor),
        ]
        options = schema.DepthwiseConv2DOptionsT(schema.Padding.VALID, 1, 1, depthMultiplier=1)
        sums = self._op("DEPTHWISE_CONV_2D", inputs, [count, 1, 1, columns], x.scale, 0, options)
        return sums.reshape(count, columns)

    # Writing

    def _max_over_width(self, picture: Tensor) -> Tensor:
        _, height, width, channels = picture.shape
        options = schema.Pool2DOptionsT(schema.Padding.VALID, 1, 1, filterWidth=width, filterHeight=1)
        return self._op_like("MAX_POOL_2D", [self._stored(picture)], [1, height, 1, channels], picture, options)

    def _bias(self, values: ArrayLike, scale: float) -> int:
        codes = np.rint(np.divide(values, scale)).astype(np.int64 if self.dtype == "int16" else np.int32)
        return operators.add_constant(self.model, codes, scale)

    def _comparable(self, b: Tensor | float, a: Tensor) -> Tensor:
        """MAXIMUM and MINIMUM compare raw integers."""
        b = b if isinstance(b, Tensor) else self.constant(b, a.scale, a.zero_point)
        assert (a.scale, a.zero_point) == (b.scale, b.zero_point)
        return b

    def _binary(self, name: str, a: Tensor, b: Tensor, top: float | None, zero_point: int, options: Any) -> Tensor:
        shape, scale = np.broadcast_shapes(a.shape, b.shape), top / self.full if top else a.scale
        if name in ("ADD", "SUB") and max(a.scale, b.scale) >= 2**14 * scale:
            # The interpreter would abort the process on this.
            raise MelError("These features are too far from their output scale for integers. Use a larger scale.")
        stored = [self._stored_shape(a), self._stored_shape(b)]
        if 1 in (a.size, b.size) or (a.shape == b.shape and _squeezed(stored[0]) == _squeezed(stored[1])):
            inputs, result = [a.index, b.index], np.broadcast_shapes(*stored)
        else:
            inputs, result = [self._stored(a), self._stored(b)], shape
        return self._op(name, inputs, result, scale, zero_point, options).reshape(*shape)

    def _integers(self, values: ArrayLike) -> int:
        return self._constant(np.array(values, np.int32), None)

    def _constant(self, codes: np.ndarray, scale: float | None, zero_point: int = 0) -> int:
        """Tensors cost arena too, so equal constants are one."""
        key = (codes.tobytes(), codes.dtype, codes.shape, scale, zero_point)
        if key not in self._constants:
            self._constants[key] = operators.add_constant(self.model, codes, scale, zero_point)
        return self._constants[key]

    def _stored_shape(self, x: Tensor) -> tuple[int, ...]:
        return tuple(self.model.subgraphs[0].tensors[x.index].shape)

    def _stored(self, x: Tensor) -> int:
        """A tensor that really has x's shape."""
        if self._stored_shape(x) == x.shape:
            return x.index
        if (x.index, x.shape) not in self._reshaped:
            reshaped = self._op_like("RESHAPE", [x.index, self._integers(x.shape)], x.shape, x)
            self._reshaped[x.index, x.shape] = reshaped.index
        return self._reshaped[x.index, x.shape]

    def _op_like(self, name: str, inputs: list[int], shape: Sequence[int], like: Tensor, options: Any = None) -> Tensor:
        return self._op(name, inputs, shape, like.scale, like.zero_point, options)

    def _op(
        self, name: str, inputs: list[int], shape: Sequence[int], scale: float, zero_point: int, options: Any
    ) -> Tensor:
        index = operators.add_tensor(self.model, shape, self.dtype, scale, zero_point)
        self.model.subgraphs[0].operators.append(operators.new_operator(self.model, name, inputs, index, options))
        return Tensor(self, index, tuple(int(n) for n in shape), scale, zero_point)


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Without leading ones, which broadcasting supplies."""
    return tuple(itertools.dropwhile(lambda n: n == 1, shape))
