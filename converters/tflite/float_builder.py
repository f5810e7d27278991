"""Arithmetic in float32, as builtin ops."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

from tflite_mel.lowering.cost import XNNPACK, Costs
from tflite_mel.lowering.slicing import MAX_JOINED

from . import operators
from .builder import Builder, Tensor

_BINARY = {
    "add": ("ADD", schema.AddOptionsT),
    "subtract": ("SUB", schema.SubOptionsT),
    "multiply": ("MUL", schema.MulOptionsT),
    "divide": ("DIV", schema.DivOptionsT),
    "maximum": ("MAXIMUM", None),
    "minimum": ("MINIMUM", None),
    "modulo": ("FLOOR_MOD", None),
}


class FloatBuilder(Builder):
    """Writes the float operations that need no loop. `FloatOps` describes each method."""

    max_joined = MAX_JOINED

    def __init__(self, costs: Costs = XNNPACK) -> None:
        super().__init__("float32")
        self.costs = costs

    def pad_time(self, x: Tensor, before: int, after: int) -> Tensor:
        if not before and not after:
            return x
        # LiteRT's GPU backend refuses PAD at rank 2, and pads the wrong axis at rank 3.
        # The CPU kernel is slow unless the last axis is long.
        width = math.prod(x.sizes[2:])
        flat = replace(x, sizes=(x.sizes[0], 1, 1, x.sizes[1] * width), free_axis=3 if x.free_axis else x.free_axis)
        padded = self._pad(flat, 3, before * width, after * width)
        return padded.viewed_as(replace(x, sizes=(x.sizes[0], before + x.sizes[1] + after, *x.sizes[2:])))

    def count(self, x: Tensor) -> Tensor | np.ndarray:
        if x.free_axis is None:
            return np.full((1, 1), x.sizes[1], np.float32)
        length = self._size_of(x, 1)
        return self._op("CAST", [length.index], length).reshape(1, 1)

    def _size_of(self, x: Tensor, axis: int) -> Tensor:
        shape = self._shape_of(x)
        inputs, one = [shape.index, *map(self._integers, ([axis], [axis + 1], [1]))], replace(shape, sizes=(1,))
        return self._op("STRIDED_SLICE", inputs, one, schema.StridedSliceOptionsT(), dtype="int32")

    def trim_in_ratio(self, x: Tensor, like: Tensor, up: int, down: int, *, skipped: int = 0) -> Tensor:
        if up == 1:
            return self.trim_like(x, like[:, skipped::down])
        # Interpreters work out no DIV when they allocate. So this takes every so many columns of a tensor with no rows.
        ends = self._shape_of(like)
        ends = self._op("MUL", [ends.index, self._integers([0, up])], ends, schema.MulOptionsT(), dtype="int32")
        # XNNPACK would take a slice of no rows for all of them, but it leaves one with a stride alone.
        empty = self._op("RESHAPE", [like[:0:2, :].index, ends.index], replace(like, sizes=(0, like.sizes[1] * up)))
        ruler = empty[:, skipped::down]
        inputs = [self._stored(x), self._integers([0, 0]), self._shape_of(ruler).index, self._integers([1, 1])]
        result = replace(x, sizes=(x.sizes[0], ruler.sizes[1]))
        return self._op("STRIDED_SLICE", inputs, result, schema.StridedSliceOptionsT(endMask=1))

    def take(self, x: Tensor, indices: Tensor | np.ndarray, axis: int) -> Tensor:
        if isinstance(indices, Tensor):
            whole = self._op("CAST", [self._stored(indices)], indices, dtype="int32")
        else:
            whole = self._constant(indices.astype(np.int32))
        sizes = (*x.sizes[:axis], whole.size, *x.sizes[axis + 1 :])
        result = replace(x, sizes=sizes, free_axis=None if x.free_axis == axis else x.free_axis)
        return self._op("GATHER", [self._stored(x), whole.index], result, schema.GatherOptionsT(axis=axis))

    def take_along(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        whole = self._op("CAST", [self._stored(indices)], indices, dtype="int32")
        result = replace(indices, sizes=(*indices.sizes, *x.sizes[axis + 1 :]))
        return self._op("GATHER", [self._stored(x), whole.index], result, schema.GatherOptionsT(axis, batchDims=axis))

    def sort(self, x: Tensor) -> Tensor:
        # The op gives the highest first, and their places too.
        negated, last = self._stored(x * -1), len(x.sizes) - 1
        if (key := ("TOPK_V2", negated)) not in self._written:
            count = self._size_of(x, last).index if x.free_axis == last else self._integers([x.sizes[last]])
            values, places = (self._add_tensor(x, dtype).index for dtype in ("float32", "int32"))
            operator = operators.new_operator(self.model, "TOPK_V2", [negated, count], values, schema.TopKV2OptionsT())
            operator.outputs.append(places)
            self.model.subgraphs[0].operators.append(operator)
            self._written[key] = values
        return self._stored_as[self._written[key]] * -1

    def running_sum(self, x: Tensor) -> Tensor:
        return self._op("CUMSUM", [self._stored(x), self._integers(1)], x, schema.CumsumOptionsT())

    def lookup(self, table: np.ndarray, indices: Tensor) -> Tensor:
        # GPUs take only a vector of indices.
        whole = self._op("CAST", [self._stored(flat := indices.reshape(-1))], flat, dtype="int32")
        return self._op("GATHER", [self._floats(table).index, whole.index], whole, schema.GatherOptionsT()).viewed_as(
            indices
        )

    def unary(self, function: str, x: Tensor) -> Tensor:
        return self._op(function.upper(), [x.index], self._as_stored(x)).viewed_as(x)

    def binary(self, operator: str, a: Tensor | ArrayLike, b: Tensor | ArrayLike) -> Tensor:
        name, options = _BINARY[operator]
        operands = [
            x if isinstance(x, Tensor) else self._floats(np.squeeze(x) if np.size(x) == 1 else x) for x in (a, b)
        ]
        result = _broadcast(*operands)
        # Where it can, it works in the shape that the latest full-sized operand is stored in, which saves a reshape.
        full = max((x for x in operands if x.shape == result.shape), key=lambda x: x.index, default=None)
        stored = full and self._as_stored(full)
        if stored and all(self._suits(x, result, stored) for x in operands):
            inputs = [self._stored(x.viewed_as(stored)) if x.shape == result.shape else x.index for x in operands]
            return self._op(name, inputs, stored, options and options()).viewed_as(result)
        return self._op(name, [*map(self._stored, operands)], result, options and options())

    def _suits(self, x: Tensor, result: Tensor, stored: Tensor) -> bool:
        """Whether the operand means the same beside a tensor in the shape `stored`."""
        own = self._as_stored(x).shape
        return x.shape == result.shape or own in ((), (1,)) or own == x.shape == stored.shape[-1:]

    def reduce(self, function: str, x: Tensor, axes: Sequence[int]) -> Tensor:
        sizes = tuple(1 if axis in axes else size for axis, size in enumerate(x.sizes))
        result = replace(x, sizes=sizes, free_axis=None if x.free_axis in axes else x.free_axis)
        name, inputs = "REDUCE_MAX" if function == "max" else "MEAN", [self._stored(x), self._integers(list(axes))]
        return self._op(name, inputs, result, schema.ReducerOptionsT(keepDims=True))

    def matmul(self, rows: Tensor, matrix: np.ndarray) -> Tensor:
        # The op takes any shape as rows, but XNNPACK and GPUs want them along the last axis.
        stored = self._as_stored(rows)
        x = stored if len(stored.shape) == 3 and stored.shape[-1] == rows.shape[-1] else rows
        inputs = [self._stored(x), self._floats(matrix.T).index, -1]
        result = replace(x, sizes=(*x.sizes[:-1], matrix.shape[1]))
        options = schema.FullyConnectedOptionsT(keepNumDims=len(x.shape) > 2)
        return self._op("FULLY_CONNECTED", inputs, result, options).reshape(-1, matrix.shape[1])

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        result = replace(left, sizes=(*left.sizes[:-1], right.sizes[-1]), free_axis=None)
        return self._op("BATCH_MATMUL", [self._stored(left), self._stored(right)], result, schema.BatchMatMulOptionsT())

    def convolve(self, picture: Tensor, kernel: np.ndarray, *, stride: int = 1) -> Tensor:
        (batch, height, width, _), (rows, columns, _, outputs) = picture.sizes, kernel.shape
        result = replace(picture, sizes=(batch, (height - rows) // stride + 1, width - columns + 1, outputs))
        inputs = [self._stored(picture), self._floats(np.moveaxis(kernel, 3, 0)).index, self._no_bias(outputs)]
        return self._op("CONV_2D", inputs, result, schema.Conv2DOptionsT(schema.Padding.VALID, 1, stride))

    def depthwise(self, picture: Tensor, kernel: np.ndarray, *, pads: bool = False, dilation: int = 1) -> Tensor:
        (batch, height, width, channels), (rows, columns, _) = picture.sizes, kernel.shape
        valid = replace(picture, sizes=(batch, height - (rows - 1) * dilation, width - columns + 1, channels))
        padding = schema.Padding.SAME if pads else schema.Padding.VALID
        options = schema.DepthwiseConv2DOptionsT(padding, 1, 1, depthMultiplier=1, dilationHFactor=dilation)
        inputs = [self._stored(picture), self._floats(kernel[None]).index, self._no_bias(channels)]
        return self._op("DEPTHWISE_CONV_2D", inputs, picture if pads else valid, options)

    def _floats(self, values: ArrayLike) -> Tensor:
        return self._constant(np.array(values, np.float32, order="C"))

    def _no_bias(self, channels: int) -> int:
        """Returns a bias of zeros, since some kernels insist on one."""
        return self._floats(np.zeros(channels)).index


def _broadcast(a: Tensor, b: Tensor) -> Tensor:
    sizes = np.broadcast_shapes(a.sizes, b.sizes)
    free_axes = [x.free_axis + len(sizes) - len(x.sizes) for x in (a, b) if x.free_axis is not None]
    return replace(a, sizes=sizes, free_axis=next(iter(free_axes), None))
