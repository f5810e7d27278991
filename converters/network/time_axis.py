"""Follows time through a network's builtin ops, and says why it cannot where an op mixes all of a window."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ..tflite import operators, serializer

Shape = tuple[int, ...]


class NeedsWindow(Exception):
    """An op gives another result on a part of its window. The message ends a sentence that starts with its name."""


@dataclass(frozen=True)
class Rows:
    """Where time lies in a tensor. Seen as [outer, count, inner], the tensor has it in the middle."""

    outer: int
    count: int
    inner: int

    def axis_in(self, shape: Shape) -> int:
        """Returns the axis that holds time, perhaps merged with its neighbours."""
        for axis in range(len(shape)):
            if not self.outer % math.prod(shape[:axis]) and not self.inner % math.prod(shape[axis + 1 :]):
                return axis
        raise NeedsWindow("takes time split over two axes")

    def resized(self, shape: Shape, count: int) -> list[int]:
        """Returns the tensor's shape with another number of rows."""
        time = self.axis_in(shape)
        return [size * count // self.count if axis == time else size for axis, size in enumerate(shape)]


@dataclass(frozen=True)
class Use:
    """How an op uses its inputs' rows. It makes its row `i` from `kernel` rows, from `first + i * stride` on."""

    #: The axis of the result that holds time.
    axis: int
    kernel: int = 1
    stride: int = 1
    first: int = 0
    #: For a convolution or a pool, the name of its option for the stride along time.
    stride_option: str | None = None
    #: For a slice, what it keeps of each axis but time.
    kept: tuple[slice, ...] | None = None


@dataclass(frozen=True)
class Call:
    """One op of a network, with the axis of its first input that holds time."""

    model: schema.ModelT
    op: schema.OperatorT
    #: The inputs that depend on the features.
    varying: list[int]
    rows: Rows

    def shape(self, tensor: int) -> Shape:
        """Returns the shape of a tensor."""
        return operators.info_of(self.model.subgraphs[0].tensors[tensor]).shape

    @property
    def input(self) -> Shape:
        """The shape of the first input that depends on the features."""
        return self.shape(self.varying[0])

    @property
    def output(self) -> Shape:
        """The shape of the first result."""
        return self.shape(self.op.outputs[0])

    @property
    def axis(self) -> int:
        """The axis of that input that holds time."""
        return self.rows.axis_in(self.input)

    def numbers(self, position: int) -> np.ndarray:
        """Returns the whole numbers of the constant input at this position."""
        tensor = self.model.subgraphs[0].tensors[self.op.inputs[position]]
        if not (data := serializer.buffer_bytes(self.model, tensor.buffer)):
            raise NeedsWindow("has sizes that are worked out as it runs")
        return np.frombuffer(data, operators.type_name(tensor)).astype(int)

    def require_own_axis(self) -> None:
        """Raises unless time has an axis to itself."""
        if self.input[self.axis] != self.rows.count:
            raise NeedsWindow("takes time merged with another axis")

    def require_constant_weights(self) -> None:
        """Raises if the op's weights vary, or if it rounds its input by the range of the whole window."""
        data, weights = (self.model.subgraphs[0].tensors[index] for index in self.op.inputs[:2])
        if self.varying != [self.op.inputs[0]]:
            raise NeedsWindow("multiplies two signals")
        if operators.type_name(data) == "float32" != operators.type_name(weights):
            raise NeedsWindow("quantizes each window by its own range")


def _elementwise(call: Call) -> Use:
    axis = call.axis - len(call.input)
    for tensor in map(int, call.op.inputs):
        if tensor not in call.varying and len(shape := call.shape(tensor)) >= -axis and shape[axis] != 1:
            raise NeedsWindow("has a constant for each frame")
    return Use(axis % len(call.output))


def _along(call: Call, axes: "np.ndarray | list[int]") -> Use:
    if call.axis in np.mod(axes, len(call.input)):
        raise NeedsWindow("works along time")
    return Use(call.axis)


def _reduction(call: Call) -> Use:
    axes = np.unique(call.numbers(1) % len(call.input))
    axis = _along(call, axes).axis
    return Use(axis if call.op.builtinOptions.keepDims else axis - int(np.sum(axes < axis)))


def _dense(call: Call) -> Use:
    call.require_constant_weights()
    if call.rows.inner % call.shape(call.op.inputs[1])[-1]:
        raise NeedsWindow("takes all the frames at once")
    return Use(call.axis if len(call.output) == len(call.input) > 2 else 0)


def _batch_matmul(call: Call) -> Use:
    call.require_constant_weights()
    if call.op.builtinOptions.adjX or math.prod(call.shape(call.op.inputs[1])[:-2]) > 1:
        raise NeedsWindow("works along time")
    return Use(_along(call, [-1]).axis + len(call.output) - len(call.input))


def _sliding(call: Call) -> Use:
    options, axis, is_pool = call.op.builtinOptions, call.axis, len(call.op.inputs) == 1
    if not is_pool:
        call.require_constant_weights()
    if axis == 0:
        return Use(0)
    _along(call, [-1])
    call.require_own_axis()
    side = "H" if axis == 1 else "W"
    if is_pool:
        kernel = options.filterHeight if axis == 1 else options.filterWidth
    else:
        kernel = (call.shape(call.op.inputs[1])[axis] - 1) * getattr(options, f"dilation{side}Factor") + 1
    stride = getattr(options, f"stride{side}")
    if (call.output[axis] - 1) * stride + kernel > call.rows.count:
        raise NeedsWindow("pads along time")
    return Use(axis, kernel, stride, stride_option=f"stride{side}")


def _pad(call: Call) -> Use:
    if call.numbers(1).reshape(-1, 2)[call.axis].any():
        raise NeedsWindow("pads along time")
    return Use(call.axis)


def _slice(call: Call) -> Use:
    call.require_own_axis()
    begin, options = call.numbers(1), call.op.builtinOptions
    if len(call.output) != len(call.input) or getattr(options, "ellipsisMask", False) or len(begin) != len(call.input):
        raise NeedsWindow("picks a row of its window")
    steps = call.numbers(3) if len(call.op.inputs) > 3 else np.ones_like(begin)
    if steps.min() < 1:
        raise NeedsWindow("runs backwards")
    keys = []
    for axis, (size, count) in enumerate(zip(call.input, call.output, strict=True)):
        start = 0 if getattr(options, "beginMask", 0) >> axis & 1 else slice(begin[axis], None).indices(size)[0]
        keys.append(slice(start, start + (count - 1) * int(steps[axis]) + 1, int(steps[axis])))
    time, keys[call.axis] = keys[call.axis], slice(None)
    return Use(call.axis, stride=time.step, first=time.start, kept=tuple(keys))


_ELEMENTWISE = """
ABS ADD CAST CEIL COS DEQUANTIZE DIV ELU EXP FLOOR GELU HARD_SWISH LEAKY_RELU LOG LOGISTIC MAXIMUM MINIMUM MUL NEG POW
PRELU QUANTIZE RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SIN SQRT SQUARE SQUARED_DIFFERENCE SUB TANH
"""
#: These leave every value in its place.
RESHAPES = ("EXPAND_DIMS", "RESHAPE", "SQUEEZE")
#: These do the work that is worth saving.
COSTLY: dict[str, Callable[[Call], Use]] = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D"), _sliding),
    "BATCH_MATMUL": _batch_matmul,
    "FULLY_CONNECTED": _dense,
}
_RULES: dict[str, Callable[[Call], Use]] = {
    **COSTLY,
    **dict.fromkeys(_ELEMENTWISE.split(), _elementwise),
    **dict.fromkeys(("L2_NORMALIZATION", "LOG_SOFTMAX", "SOFTMAX"), lambda call: _along(call, [-1])),
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "REDUCE_MIN", "SUM"), _reduction),
    **dict.fromkeys(("MIRROR_PAD", "PAD", "PADV2"), _pad),
    **dict.fromkeys(("SLICE", "STRIDED_SLICE"), _slice),
    "CONCATENATION": lambda call: replace(_along(call, [call.op.builtinOptions.axis]), axis=_elementwise(call).axis),
    "SPLIT": lambda call: _along(call, call.numbers(0)),
    "SPLIT_V": lambda call: _along(call, call.numbers(2)),
    "TRANSPOSE": lambda call: Use([*call.numbers(1) % len(call.input)].index(call.axis)),
}


def use_of_time(call: Call) -> Use:
    """Returns how an op uses time, or raises NeedsWindow."""
    if (name := operators.op_name(call.model, call.op)) not in _RULES:
        raise NeedsWindow("is not known to work on each frame alone")
    return _RULES[name](call)


def rows_of_result(call: Call, use: Use, shape: Shape) -> Rows:
    """Returns where time lies in a result of this shape."""
    if use.stride_option or use.kept:
        return Rows(math.prod(shape[: use.axis]), shape[use.axis], math.prod(shape[use.axis + 1 :]))
    if operators.op_name(call.model, call.op) == "FULLY_CONNECTED":
        return replace(call.rows, inner=math.prod(shape) // (call.rows.outer * call.rows.count))
    # What shared time's axis before it still does.
    outer = math.prod(shape[: use.axis]) * call.rows.outer // math.prod(call.input[: call.axis])
    return Rows(outer, call.rows.count, math.prod(shape) // (outer * call.rows.count))
