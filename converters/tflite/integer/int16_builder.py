"""Arithmetic in int16, in the ops that CMSIS-NN has a kernel for and that an Ethos-U55 takes.

Those are FULLY_CONNECTED and the convolutions with int8 weights, pooling, and ADD and MUL on operands of one shape.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .. import in_place, operators
from ..builder import Tensor
from .builder import IntegerBuilder

#: From a weight's high byte to its low one. A larger ratio would add more of the inputs' rounding than it takes away.
BYTE_RATIO = 128
#: A constant with more values than this, if it repeats itself, is put together at run time from smaller pieces.
_LARGEST_CONSTANT = 1024
_LARGEST_PIECE = 400
#: Pooling pays for each position and each tap, so it is given rows of up to this many channels.
_MOST_CHANNELS = 4096


def in_two_bytes(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights of up to 127 as `high + low / BYTE_RATIO`, in whole numbers. The low ones meet the inputs over that."""
    high = np.rint(codes)
    return high, np.rint((codes - high) * BYTE_RATIO)


class Int16Builder(IntegerBuilder):
    """Writes int16 ops. Subtraction is a negation and a sum, and a comparison is a pool over two rows."""

    def __init__(self) -> None:
        super().__init__()
        self._codes: dict[int, np.ndarray] = {}

    def finish(self, *outputs: Tensor) -> dict[int, int]:
        indices = super().finish(*outputs)
        in_place.copy_shared_tensors(self.model)
        return indices

    def sub(self, a: Tensor, b: Tensor) -> Tensor:
        return self.add(a, self.scaled(b, -1))

    def abs(self, x: Tensor) -> Tensor:
        x_as_rows = self.as_rows(x)
        return self.maximum(x_as_rows, self.scaled(x_as_rows, -1)).reshape(*x.shape)

    def relu(self, x: Tensor) -> Tensor:
        return self.pool(self.as_rows(x), 1, 1, relu=True).reshape(*x.shape)

    def maximum(self, a: Tensor, b: Tensor | float) -> Tensor:
        if not isinstance(b, Tensor) and abs(b) <= a.scale / 2:
            return self.relu(a)
        rows = self.as_rows(a)
        pair = self.concat([rows, self._expanded(self._comparable(b, a), a.shape, rows.shape)], 1)
        return self.pool(pair, 2, 1).reshape(*a.shape)

    def minimum(self, a: Tensor, b: Tensor | float) -> Tensor:
        return self.scaled(self.maximum(self.scaled(a, -1), self.scaled(b, -1) if isinstance(b, Tensor) else -b), -1)

    def row_max(self, x: Tensor) -> Tensor:
        """Takes a long row's maximum in two rounds, since pooling is fast only across many channels."""
        *leading, length = x.shape
        channels = _largest_divisor(length, 2 * math.isqrt(length)) if length > 128 else 1
        if channels > 1:
            x = self.pool(x.reshape(1, -1, length // channels, channels), 1, length // channels).reshape(-1, channels)
        return super().row_max(x).reshape(*leading, 1)

    def matmul(self, x: Tensor, matrix: np.ndarray, top: float, *, step: float | None = None) -> Tensor:
        """Multiplies by a matrix with weights of 15 bits, and rounds once."""
        step = step or float(abs(matrix).max()) / 127 or 1.0
        words = self.concat([x, self.times(x, 1 / BYTE_RATIO)])
        return self.dense(words, np.vstack(in_two_bytes(matrix / step)) * step, top, step=step)

    def reverse_time(self, x: Tensor) -> Tensor:
        """An Ethos-U55 has no such op. So a matrix reverses short runs, which are then joined from last to first."""
        batch, steps, *shape = x.shape
        run = 1 if shape else math.isqrt(steps)
        whole = steps // run * run
        runs = x[:, :whole]
        if run > 1:
            runs = self.dense(runs.reshape(-1, run), np.eye(run)[::-1], x.top, step=1).reshape(batch, whole)
        rest = [self.reverse_time(x[:, whole:])] if whole < steps else []
        return self.concat([*rest, *self.split(runs, steps // run, 1)[::-1]], 1)

    def as_rows(self, x: Tensor) -> Tensor:
        """Returns `x` in a tensor whose stored shape is [1, 1, rows, channels]."""
        stored = self._stored_shape(x)
        is_usable = len(stored) == 4 and stored[:2] == (1, 1) and stored[3] >= min(x.size, 16)
        rows = x.reshape(*stored) if is_usable else x.reshape(1, 1, -1, _largest_divisor(x.size, _MOST_CHANNELS))
        return replace(rows, index=self._stored(rows))

    def broadcast(self, x: Tensor, shape: tuple[int, ...]) -> Tensor:
        """Broadcasts `x` to a shape by copying it."""
        return self._expanded(x, shape, shape)

    def times(self, x: Tensor, factor: float) -> Tensor:
        """Returns `x * factor`, at x's own scale, where it may saturate."""
        return x if factor == 1 else self.mul(x, self.constant(factor))

    def down_columns(self, picture: Tensor, codes: np.ndarray, top: float, *, step: np.ndarray | float) -> Tensor:
        """Maps [n, height, width, channels] by int8 weights [height, channels, outputs] to [n, 1, width, outputs].

        A convolution reads each column where it lies, which saves a transpose. Each output may have its own step.
        """
        count, height, width, channels = picture.shape
        assert abs(codes).max() <= 127
        kernel = np.ascontiguousarray(np.moveaxis(codes, 2, 0)[:, :, None], np.int8)
        inputs = [
            self._stored(picture.reshape(1, count * height, width, channels)),
            operators.add_constant(self.model, kernel, step),
            operators.add_constant(self.model, np.zeros(len(kernel), np.int64), picture.scale * step),
        ]
        options = schema.Conv2DOptionsT(schema.Padding.VALID, 1, height if count > 1 else 1)
        sums = self._op("CONV_2D", inputs, self._result([1, count, width, len(kernel)], top / self.full), options)
        return sums.reshape(count, 1, width, -1)

    def along_time(self, x: Tensor, taps: np.ndarray, top: float) -> Tensor:
        """Returns a weighted sum over each whole window of [batch, steps, bands], with weights of 15 bits."""
        batch, steps, bands = x.shape
        step = float(abs(taps).max()) / 126
        # Their running sum is rounded, so that a slope's weights still add up to zero.
        codes = np.diff(np.rint(np.cumsum(taps) / step * BYTE_RATIO), prepend=0) / BYTE_RATIO
        kernel = np.stack(in_two_bytes(codes), 1).astype(np.int8).reshape(1, len(taps), 1, 2)
        picture = x.reshape(1, batch * steps, bands, 1)
        inputs = [
            self._stored(self.concat([picture, self.times(picture, 1 / BYTE_RATIO)])),
            self._constant(kernel, step).index,
            self._bias(np.zeros(1), x.scale * step),
        ]
        result = self._result([1, batch * steps - len(taps) + 1, bands, 1], top / self.full)
        sums = self._op("CONV_2D", inputs, result, schema.Conv2DOptionsT(schema.Padding.VALID, 1, 1))
        if batch == 1:
            return sums.reshape(1, -1, bands)
        # The clips lie end to end, so the windows that span two are dropped.
        return self.pad_time(sums, 0, len(taps) - 1).reshape(batch, steps, bands)[:, : steps - len(taps) + 1]

    # Writing

    def _constant(self, values: np.ndarray, scale: float = 0.0, zero_point: int = 0) -> Tensor:
        constant = super()._constant(values, scale, zero_point)
        self._codes[constant.index] = values
        return constant

    def _binary(self, name: str, a: Tensor, b: Tensor, top: float | None, options: Any) -> Tensor:
        shape = np.broadcast_shapes(a.shape, b.shape)
        full = [x for x in (a, b) if x.size == math.prod(shape) and x.index not in self._codes]
        stored = self._stored_shape(full[0]) if full else shape
        # In another shape, a large operand's repeats might not line up with an axis.
        if math.prod(shape) > _LARGEST_CONSTANT and any(1 < x.size < math.prod(shape) for x in (a, b)):
            stored = shape
        a, b = (self._expanded(x, shape, stored) for x in (a, b))
        a, b = (replace(x, index=self._stored(x)) for x in (a, b))
        return super()._binary(name, a, b, top, options).reshape(*shape)

    def _expanded(self, x: Tensor, shape: tuple[int, ...], stored: tuple[int, ...]) -> Tensor:
        """Broadcasts `x` to `shape` by copying it, and returns it in the shape `stored`."""
        if x.index in self._codes:
            codes = np.broadcast_to(self._codes[x.index].reshape(x.shape), shape)
            return self._repetitive_constant(codes.reshape(stored), x.scale)
        if x.size == 1:
            x, shape = x.reshape(*[1] * len(stored)), stored
        x = x.reshape(*[1] * (len(shape) - len(x.shape)), *x.shape)
        for axis in reversed(range(len(shape))):
            x = self._repeated(x, shape[axis] // x.shape[axis], axis)
        return x.reshape(*stored)

    def _repeated(self, x: Tensor, times: int, axis: int) -> Tensor:
        return x if times == 1 else self.concat([self._repeated(x, n, axis) for n in self._shares(times)], axis)

    def _repetitive_constant(self, codes: np.ndarray, scale: float, largest: int = _LARGEST_CONSTANT) -> Tensor:
        axis = int(np.argmax(np.array(codes.shape) > 1))
        if codes.size <= largest or not (codes == codes.take([0], axis)).all():
            return self._constant(np.ascontiguousarray(codes), scale)
        shares = self._shares(codes.shape[axis])
        parts = {n: self._repetitive_constant(codes.take(range(n), axis), scale, _LARGEST_PIECE) for n in set(shares)}
        return self.concat([parts[n] for n in shares], axis)

    def _shares(self, total: int) -> list[int]:
        """Returns the sizes of the pieces that one op joins to this total. They are equal where they can be."""
        count = _largest_divisor(total, self.max_joined)
        count = count if count >= min(total, 5) else self.max_joined - 1
        return [total // count] * count + [total % count] * (total % count > 0)


def _largest_divisor(number: int, limit: int) -> int:
    return next(n for n in range(min(number, limit), 0, -1) if number % n == 0)
