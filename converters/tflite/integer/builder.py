"""Arithmetic in integers, in which every scale is chosen by hand.

A tensor's `top` is the value of its full scale. An op saturates there, and the graphs use that on purpose.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

from tflite_mel.errors import MelError

from ..builder import Builder, Tensor, without_leading_ones


def _activation(relu: bool) -> int:
    return schema.ActivationFunctionType.RELU if relu else schema.ActivationFunctionType.NONE


class IntegerBuilder(Builder):
    """Writes the int16 ops that stand for themselves. `Int16Builder` makes the rest of the arithmetic from them."""

    #: TFLite Micro joins no more.
    max_joined = 10

    #: The integer that stands for full scale.
    full = 32768.0

    def __init__(self) -> None:
        super().__init__("int16")

    def constant(self, values: ArrayLike, scale: float | None = None) -> Tensor:
        """Returns a constant. By default a single value is held exactly, and several as finely as the type allows."""
        values = np.atleast_1d(values)
        scale = scale or float(abs(values).max()) / (self.full / 2 if values.size == 1 else self.full - 1) or 2.0**-20
        return self._constant(np.clip(np.rint(values / scale), -self.full, self.full - 1).astype(self.dtype), scale)

    def _join(self, parts: Sequence[Tensor], axis: int, result: Tensor) -> Tensor:
        stored = [self._as_stored(part) for part in parts]
        # End to end, the parts can be joined in the shapes that they have, along their first real axis.
        first = min(len(x.shape) - len(without_leading_ones(x.shape[:-1])) - 1 for x in stored)
        is_in_shape = all(x.shape == part.shape for x, part in zip(stored, parts, strict=True))
        if (
            is_in_shape
            or math.prod(result.shape[:axis]) > 1
            or len({(len(x.shape), x.shape[first + 1 :]) for x in stored}) > 1
        ):
            return super()._join(parts, axis, result)
        sizes = (*stored[0].sizes[:first], sum(x.sizes[first] for x in stored), *stored[0].sizes[first + 1 :])
        return super()._join(stored, first, replace(result, sizes=sizes)).viewed_as(result)

    def relabelled(self, x: Tensor, scale: float) -> Tensor:
        """Returns the same integers, at another scale."""
        return x if x.scale == scale else self.mul(x, self.constant(scale / x.scale), scale * self.full)

    def scaled(self, x: Tensor, factor: float) -> Tensor:
        """Returns `x * factor`, at a scale that loses nothing."""
        return x if factor == 1 else self.mul(x, self.constant(factor), x.top * abs(factor))

    def affine(self, x: Tensor, factor: float, shift: float, top: float, *, relu: bool = False) -> Tensor:
        """Returns `x * factor + shift`, rounded once."""
        result = self.dense(x.reshape(-1, 1), [[factor]], top, step=abs(factor) / 127, bias=[shift], relu=relu)
        return result.reshape(*x.shape)

    def add(self, a: Tensor, b: Tensor, top: float | None = None, *, relu: bool = False) -> Tensor:
        return self._binary("ADD", a, b, top, schema.AddOptionsT(_activation(relu), potScaleInt16=False))

    def add_constant(self, x: Tensor, values: ArrayLike, top: float) -> Tensor:
        """Adds constants to `x`. If there is one for each value, they take the shape that `x` is stored in."""
        values = np.asarray(values)
        if not values.any() and math.isclose(top, x.top):
            return x
        if values.size != x.size or values.shape != x.shape[len(x.shape) - values.ndim :]:
            return self.add(x, self.constant(values), top)
        shape = self._stored_shape(x)
        return self.add(x.reshape(*shape), self.constant(values.reshape(shape)), top).reshape(*x.shape)

    def mul(self, a: Tensor, b: Tensor, top: float | None = None) -> Tensor:
        return self._binary("MUL", a, b, top, schema.MulOptionsT())

    def row_max(self, x: Tensor) -> Tensor:
        """Returns the maximum along the last axis, which stays with a size of 1."""
        return self.pool(x.reshape(1, -1, x.shape[-1], 1), 1, x.shape[-1]).reshape(*x.shape[:-1], 1)

    def row_mean(self, x: Tensor) -> Tensor:
        """Returns each row's mean as [rows, 1]. A long row takes two rounds, since an Ethos-U limits a window."""
        rows, length = x.shape
        width = next(n for n in range(math.isqrt(length) if length > 256 else 1, 0, -1) if length % n == 0)
        x = self.pool(x.reshape(1, rows, -1, width), 1, length // width, average=True)
        if width > 1:
            x = self.pool(x.reshape(1, rows, width, 1), 1, width, average=True)
        return x.reshape(rows, 1)

    def pool(self, picture: Tensor, height: int, width: int, *, average: bool = False, relu: bool = False) -> Tensor:
        """Returns the largest or the mean of each window of [1, height, width, channels]."""
        _, rows, columns, channels = picture.shape
        options = schema.Pool2DOptionsT(schema.Padding.VALID, 1, 1, width, height, _activation(relu))
        result = replace(picture, sizes=(1, rows - height + 1, columns - width + 1, channels))
        return self._op("AVERAGE_POOL_2D" if average else "MAX_POOL_2D", [self._stored(picture)], result, options)

    def dense(
        self,
        x: Tensor,
        matrix: ArrayLike,
        top: float,
        *,
        step: float,
        bias: ArrayLike | None = None,
        relu: bool = False,
    ) -> Tensor:
        """Returns `x @ matrix + bias`, with int8 weights that are multiples of `step`."""
        codes = np.rint(np.transpose(matrix) / step)
        assert abs(codes).max() <= 127
        inputs = [x.index, self._constant(np.ascontiguousarray(codes, np.int8), step).index, -1]
        if bias is not None:
            inputs[2] = self._bias(bias, x.scale * step)
        shape = [x.size // x.shape[-1], len(codes)]
        options = schema.FullyConnectedOptionsT(_activation(relu))
        product = self._op("FULLY_CONNECTED", inputs, self._result(shape, top / self.full), options)
        return product.reshape(*x.shape[:-1], -1)

    def column_sums(self, x: Tensor, weights: np.ndarray, divisor: float) -> Tensor:
        """Sums [n, rows, columns] to [n, columns], over the divisor. Weights are from 0 to 1, and are rounded up."""
        count, rows, columns = x.shape
        codes = np.ceil(weights * 127).astype(np.int8).reshape(1, rows, 1, columns)
        inputs = [
            self._stored(x.reshape(count, rows, 1, columns)),
            self._constant(codes, 1 / 127 / divisor).index,
            self._bias(np.zeros(columns), x.scale / 127 / divisor),
        ]
        options = schema.DepthwiseConv2DOptionsT(schema.Padding.VALID, 1, 1, depthMultiplier=1)
        sums = self._op("DEPTHWISE_CONV_2D", inputs, self._result([count, 1, 1, columns], x.scale), options)
        return sums.reshape(count, columns)

    # Writing

    def _bias(self, values: ArrayLike, scale: float) -> int:
        codes = np.rint(np.divide(values, scale)).astype(np.int64)
        return self._constant(codes, scale).index

    def _comparable(self, b: Tensor | float, a: Tensor) -> Tensor:
        """Returns `b` in a form that can be compared with `a`, since a pool compares raw integers."""
        b = b if isinstance(b, Tensor) else self.constant(b, a.scale)
        assert a.scale == b.scale
        return b

    def _binary(self, name: str, a: Tensor, b: Tensor, top: float | None, options: Any) -> Tensor:
        shape, scale = np.broadcast_shapes(a.shape, b.shape), top / self.full if top else a.scale
        if name == "ADD" and max(a.scale, b.scale) >= 2**14 * scale:
            # The interpreter would abort the process on this.
            raise MelError("These features are too far from their output scale for integers. Use a larger scale.")
        stored = [self._stored_shape(a), self._stored_shape(b)]
        if 1 in (a.size, b.size) or (
            a.shape == b.shape and without_leading_ones(stored[0]) == without_leading_ones(stored[1])
        ):
            inputs, result = [a.index, b.index], np.broadcast_shapes(*stored)
        else:
            inputs, result = [self._stored(a), self._stored(b)], shape
        return self._op(name, inputs, self._result(result, scale), options).reshape(*shape)

    def _stored_shape(self, x: Tensor) -> tuple[int, ...]:
        return self._as_stored(x).sizes

    def _result(self, shape: Sequence[int], scale: float) -> Tensor:
        return Tensor(self, -1, tuple(int(n) for n in shape), None, scale)
