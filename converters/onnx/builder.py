"""The array operations of the lowerings as ONNX nodes. `ArrayOps` and `FloatOps` describe each method."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from tflite_mel.lowering.array_ops import FloatOps, Transition
from tflite_mel.lowering.cost import XNNPACK
from tflite_mel.lowering.slicing import unrolled

from .nodes import Nodes, Shape, Tensor, float_info

#: Round, and a Pad that takes its amounts as an input, came with this opset.
OLDEST_OPSET = 11
#: From this opset on, a reduction takes its axes as an input. No other op that is written here has changed.
_AXES_AS_INPUT = 18
#: Up to this many steps of a recurrence are written out one by one, which every execution provider takes.
_MOST_UNROLLED = 256
_END = 2**31 - 1
_BINARY = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "maximum": "Max", "minimum": "Min"}


class Builder(Nodes, FloatOps):
    """Writes float32 operations. The batch and the length may both be unknown."""

    # ONNX Runtime's kernels fill vectors as XNNPACK's do.
    costs = XNNPACK

    def __init__(self, opset: int = OLDEST_OPSET, numbers: Iterator[int] | None = None) -> None:
        super().__init__(numbers)
        self.opset = opset

    # Moving data

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        sizes = _filled(x.shape, shape)
        if sizes == x.shape:
            return x
        return self.op("Reshape", [x, self.integers(shape if None in sizes else sizes)], sizes)

    def reshape_batched(self, x: Tensor, like: Tensor, *trailing: int) -> Tensor:
        return self.reshape_like(x, like, -1, *trailing)

    def reshape_like(self, x: Tensor, like: Tensor, *sizes: int) -> Tensor:
        if like.shape[0] is not None:
            return self.reshape(x, like.shape[0], *sizes)
        if x is like:
            # A size of 0 keeps the input's own.
            shape = (None, *_filled(x.shape[1:], sizes))
            return x if shape == x.shape else self.op("Reshape", [x, self.integers([0, *sizes])], shape)
        wanted = self.concat([self._size_of(like, 0), self.integers(sizes)], 0)
        return self.op("Reshape", [x, wanted], (None, *_filled((None,), sizes)))

    def with_last_axis(self, x: Tensor) -> Tensor:
        return self.op("Reshape", [x, self.integers([*(size or 0 for size in x.shape), 1])], (*x.shape, 1))

    def slice(self, x: Tensor, key: tuple[slice, ...]) -> Tensor:
        """Returns `x[key]`. An axis of unknown size is taken to be long enough for a slice of a fixed size."""
        shape, cuts = list(x.shape), []
        for axis, part in enumerate(key):
            start, stop, stride = part.start or 0, _END if part.stop is None else part.stop, part.step or 1
            if x.shape[axis] is not None:
                start, stop, stride = part.indices(x.shape[axis])
                shape[axis] = len(range(start, stop, stride))
            elif start < 0 or 0 <= stop < _END:
                shape[axis] = len(range(*part.indices(_END)))
            if (start, stride) != (0, 1) or stop not in (_END, x.shape[axis]):
                cuts.append((start, stop, axis, stride))
        return self.op("Slice", [x, *map(self.integers, zip(*cuts, strict=True))], shape) if cuts else x

    def trim(self, x: Tensor, steps: int) -> Tensor:
        return x[:, :steps]

    def at_most(self, x: Tensor, steps: int) -> Tensor:
        return x[:, :steps] if x.shape[1] is not None else self._up_to(x, self.integers([steps]))

    def trim_like(self, x: Tensor, like: Tensor, factor: int = 1) -> Tensor:
        if like.shape[1] is not None:
            return x[:, : like.shape[1] * factor]
        steps = self._size_of(like, 1)
        return self._up_to(x, steps if factor == 1 else self.op("Mul", [steps, self.integers([factor])], [1]))

    def trim_in_ratio(self, x: Tensor, like: Tensor, up: int, down: int, *, skipped: int = 0) -> Tensor:
        steps = self._size_of(like, 1)
        for kind, number in (("Mul", up), ("Add", down - 1 - skipped), ("Div", down)):
            steps = self.op(kind, [steps, self.integers([number])], [1])
        return self._up_to(x, steps)

    def concat(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor:
        if len(parts) == 1:
            return parts[0]
        parts = [*map(self.floats, parts)]
        axis, sizes = axis % len(parts[0].shape), [*zip(*(part.shape for part in parts), strict=True)]
        shape = [next(filter(None, each), None) for each in sizes]
        shape[axis] = None if None in sizes[axis] else sum(sizes[axis])
        return self.op("Concat", parts, shape, axis=axis)

    def pad_time(self, x: Tensor, before: int, after: int) -> Tensor:
        if not before and not after:
            return x
        amounts = np.zeros((2, len(x.shape)), int)
        amounts[:, 1] = before, after
        steps = None if x.shape[1] is None else before + x.shape[1] + after
        return self.op("Pad", [x, self.integers(amounts.ravel())], (x.shape[0], steps, *x.shape[2:]))

    def reverse_time(self, x: Tensor) -> Tensor:
        return self.op("Slice", [x, *(self.integers([number]) for number in (-1, -_END, 1, -1))], x.shape)

    def transpose(self, x: Tensor, *order: int) -> Tensor:
        if list(order) == sorted(order):
            return x
        return self.op("Transpose", [x], [x.shape[axis] for axis in order], perm=order)

    def count(self, x: Tensor) -> Tensor | np.ndarray:
        if x.shape[1] is not None:
            return np.full((1, 1), x.shape[1], np.float32)
        return self.reshape(self.op("Cast", [self._size_of(x, 1)], [1], to=TensorProto.FLOAT), 1, 1)

    def take(self, x: Tensor, indices: Tensor | np.ndarray, axis: int) -> Tensor:
        if isinstance(indices, Tensor):
            whole = self.op("Cast", [indices], indices.shape, to=TensorProto.INT32)
        else:
            whole = self._constant(indices.astype(np.int32))
        return self.op("Gather", [x, whole], (*x.shape[:axis], *whole.shape, *x.shape[axis + 1 :]), axis=axis)

    def take_along(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        if trailing := x.shape[axis + 1 :]:
            indices = functools.reduce(lambda y, _: self.with_last_axis(y), trailing, indices) + np.zeros(trailing)
        whole = self.op("Cast", [indices], indices.shape, to=TensorProto.INT32)
        return self.op("GatherElements", [x, whole], indices.shape, axis=axis)

    def sort(self, x: Tensor) -> Tensor:
        last = len(x.shape) - 1
        count = self._size_of(x, last) if x.shape[last] is None else self.integers([x.shape[last]])
        result = self.op("TopK", [x, count], x.shape, largest=0)
        # It gives the values' places too.
        if self.nodes[-1].output == [result.name]:
            self.nodes[-1].output.append(self.new_name())
        return result

    def running_sum(self, x: Tensor) -> Tensor:
        return self.op("CumSum", [x, self.integers(1)], x.shape)

    def lookup(self, table: np.ndarray, indices: Tensor) -> Tensor:
        return self.take(self.floats(table), indices, 0)

    def _size_of(self, x: Tensor, axis: int) -> Tensor:
        return self.slice(self.op("Shape", [x], [len(x.shape)]), (slice(axis, axis + 1),))

    def _up_to(self, x: Tensor, steps: Tensor) -> Tensor:
        return self.op("Slice", [x, self.integers([0]), steps, self.integers([1])], (x.shape[0], None, *x.shape[2:]))

    # Arithmetic

    def unary(self, function: str, x: Tensor) -> Tensor:
        if function == "square":
            return x * x
        if function == "rsqrt":
            return self.unary("reciprocal", self.unary("sqrt", x))
        return self.op(function.capitalize(), [self.floats(x)], x.shape)

    def binary(self, operator: str, a: Any, b: Any) -> Tensor:
        a, b = (x if isinstance(x, Tensor) else self.floats(np.squeeze(x) if np.size(x) == 1 else x) for x in (a, b))
        if operator == "modulo":
            # Few execution providers have Mod. This is exact for the whole numbers that float32 holds.
            return a - self.unary("floor", a / b) * b
        return self.op(_BINARY[operator], [a, b], _broadcast(a.shape, b.shape))

    def where_equal(self, a: Tensor, b: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
        """Returns `then` where `a` equals `b`, and `otherwise` elsewhere. The result has the shape of `a`."""
        return self.op("Where", [self.op("Equal", [a, b], a.shape), then, otherwise], a.shape)

    def reduce(self, function: str, x: Tensor, axes: Sequence[int]) -> Tensor:
        kind, shape = f"Reduce{function.capitalize()}", [1 if n in axes else size for n, size in enumerate(x.shape)]
        if self.opset >= _AXES_AS_INPUT:
            return self.op(kind, [x, self.integers(list(axes))], shape)
        return self.op(kind, [x], shape, axes=list(axes))

    def matmul(self, rows: Tensor, matrix: np.ndarray) -> Tensor:
        return self.product(rows, self.floats(matrix))

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        """Multiplies two matrices, either of which may be a stack of them."""
        stack = _broadcast(left.shape[:-2], right.shape[:-2])
        return self.op("MatMul", [left, right], (*stack, left.shape[-2], right.shape[-1]))

    def convolve(self, picture: Tensor, kernel: np.ndarray, *, stride: int = 1) -> Tensor:
        return self._convolved(picture, kernel, stride=stride)

    def depthwise(self, picture: Tensor, kernel: np.ndarray, *, pads: bool = False, dilation: int = 1) -> Tensor:
        return self._convolved(picture, kernel[:, :, None], pads=pads, dilation=dilation)

    def _convolved(
        self, picture: Tensor, kernel: np.ndarray, *, stride: int = 1, pads: bool = False, dilation: int = 1
    ) -> Tensor:
        """Writes a Conv, which has its channels first."""
        (batch, height, width, channels), (rows, columns, inputs, outputs) = picture.shape, kernel.shape
        reach = np.array([(rows - 1) * dilation, columns - 1])
        padding, lost = reach * pads, (reach * (not pads)).tolist()
        result = self.op(
            "Conv",
            [self.transpose(picture, 0, 3, 1, 2), self.floats(kernel.transpose(3, 2, 0, 1))],
            (batch, outputs, height and (height - lost[0] - 1) // stride + 1, width - lost[1]),
            group=channels // inputs,
            kernel_shape=[rows, columns],
            strides=[stride, 1],
            dilations=[dilation, 1],
            pads=[*(padding // 2).tolist(), *(padding - padding // 2).tolist()],
        )
        return self.transpose(result, 0, 2, 3, 1)

    def scan(self, transition: Transition, x: Tensor, start: Tensor) -> Tensor:
        batch, steps, width = x.shape
        if steps and steps <= _MOST_UNROLLED:
            return unrolled(self, transition, x, start)
        body = Builder(self.opset, self.numbers)
        last, now = (Tensor(body, body.new_name(), (batch, width)) for _ in range(2))
        result = body.reshape(transition(body, *(body.reshape(y, -1, 1, width) for y in (last, now))), -1, width)
        graph = body.graph(
            [float_info(y.name, y.shape) for y in (last, now)],
            [(float_info(body.new_name(), last.shape), result) for _ in range(2)],
        )
        inputs, outputs = [self.reshape(start, -1, width).name, x.name], [self.new_name(), self.new_name()]
        along_time: dict[str, Any] = {"num_scan_inputs": 1, "scan_input_axes": [1], "scan_output_axes": [1]}
        self.nodes.append(helper.make_node("Scan", inputs, outputs, body=graph, **along_time))
        return replace(x, name=outputs[1])


def _filled(old: Shape, new: Sequence[int]) -> Shape:
    """Returns the shape `new` with its -1 worked out, or with None for it if `old` has an unknown size."""
    rest = None if None in old else math.prod(old) // math.prod(size for size in new if size != -1)
    return tuple(rest if size == -1 else int(size) for size in new)


def _broadcast(a: Shape, b: Shape) -> Shape:
    rank = max(len(a), len(b))
    pairs = zip(*((1,) * (rank - len(shape)) + shape for shape in (a, b)), strict=True)
    return tuple(second if first == 1 or (first is None and second != 1) else first for first, second in pairs)
