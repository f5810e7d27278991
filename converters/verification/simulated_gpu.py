"""Runs a file's own ops in NumPy's float16, for machines on which no GPU can be opened."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.errors import MelError
from tflite_mel.runtime import flatbuffer

from ..tflite import operators, serializer

#: A GPU multiplies vectors of this many values, and rounds the running sum after each.
_LANES = 4


class SimulatedGpu:
    """A Session in which the inputs, the weights, every result and every running sum are rounded to float16."""

    def __init__(self, content: bytes) -> None:
        model = serializer.unpack(content)
        self._graph, self._names = model.subgraphs[0], [op.name for op in flatbuffer.operators(content)]
        if unknown := sorted({*self._names} - {*_OPS}):
            raise MelError(f"These ops cannot be simulated in float16: {', '.join(unknown)}.")
        self._constants = {
            index: _rounded(np.frombuffer(data, operators.type_name(tensor)).reshape(_shape(tensor)))
            for index, tensor in enumerate(self._graph.tensors)
            if (data := serializer.buffer_bytes(model, tensor.buffer))
        }

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        graph = self._graph
        values = self._constants | dict(zip(graph.inputs, map(_rounded, inputs), strict=True))
        with np.errstate(all="ignore"):
            for name, op in zip(self._names, graph.operators, strict=False):
                result = _OPS[name](op.builtinOptions, *(values[index] for index in op.inputs if index >= 0))
                [output] = op.outputs
                values[output] = _rounded(result).reshape(_shape(graph.tensors[output]))
        return [values[index] for index in graph.outputs]


def _shape(tensor: schema.TensorT) -> tuple[int, ...]:
    return () if tensor.shape is None else tuple(tensor.shape)


def _rounded(x: np.ndarray) -> np.ndarray:
    """Rounds `x` to float16's values, but keeps them in float32, in which NumPy is far quicker."""
    with np.errstate(over="ignore"):
        return x.astype(np.float16).astype(np.float32) if x.dtype.kind == "f" else x


def _product(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = np.zeros((), np.float32)
    for start in range(0, x.shape[-1], _LANES):
        total = _rounded(total + x[..., start : start + _LANES] @ weights[..., start : start + _LANES, :])
    return total


def _windows(options: Any, x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Returns the windows of `x` under `kernel`: [batch, height, width, channels, kernel height, kernel width]."""
    spans = (kernel.shape[1] - 1) * options.dilationHFactor + 1, kernel.shape[2]
    if options.padding == schema.Padding.SAME:
        x = np.pad(x, [(0, 0), *(((span - 1) // 2, span // 2) for span in spans), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, (1, 2))
    return windows[:, :: options.strideH, :: options.strideW, :, :: options.dilationHFactor]


def _convolve(options: Any, x: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    groups, terms = x.shape[3] // kernel.shape[3], kernel[0].size
    windows = _windows(options, x, kernel).reshape(-1, groups, kernel.shape[3], *kernel.shape[1:3])
    rows = windows.transpose(1, 0, 3, 4, 2).reshape(groups, -1, terms)
    sums = _product(rows, kernel.reshape(groups, -1, terms).swapaxes(1, 2))
    return sums.swapaxes(0, 1).reshape(-1, len(kernel)) + bias


def _depthwise(options: Any, x: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    windows, total = _windows(options, x, kernel), bias
    for row, column in np.ndindex(kernel.shape[1:3]):
        total = _rounded(total + windows[..., row, column] * kernel[0, row, column])
    return total


def _slice(options: Any, x: np.ndarray, *bounds: np.ndarray) -> np.ndarray:
    return x[tuple(map(slice, *bounds))]


_ELEMENTWISE: dict[str, Callable[..., np.ndarray]] = {
    "ABS": np.abs, "ADD": np.add, "DEQUANTIZE": np.asarray, "DIV": np.divide, "EXP": np.exp, "FLOOR": np.floor,
    "FLOOR_MOD": np.mod, "LOG": np.log, "MAXIMUM": np.maximum, "MINIMUM": np.minimum, "MUL": np.multiply,
    "RSQRT": lambda x: 1 / np.sqrt(x), "SQRT": np.sqrt, "SQUARE": np.square, "SUB": np.subtract,
}  # fmt: skip
#: Each takes the op's options, and then its inputs.
_OPS: dict[str, Callable[..., np.ndarray]] = {
    **{name: lambda _, *inputs, function=function: function(*inputs) for name, function in _ELEMENTWISE.items()},
    "CAST": lambda _, x: x.astype(np.int32),
    "CONCATENATION": lambda options, *parts: np.concatenate(parts, options.axis),
    "CONV_2D": _convolve,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": lambda _, x, weights: _product(x.reshape(-1, weights.shape[1]), weights.T),
    "GATHER": lambda options, x, indices: np.take(x, indices, options.axis, mode="clip"),
    "MEAN": lambda _, x, axes: x.mean(tuple(axes), np.float64),
    "PAD": lambda _, x, paddings: np.pad(x, paddings),
    "REDUCE_MAX": lambda _, x, axes: x.max(tuple(axes)),
    "RESHAPE": lambda _, x, shape: x,
    "REVERSE_V2": lambda _, x, axes: np.flip(x, tuple(axes)),
    "STRIDED_SLICE": _slice,
    "TRANSPOSE": lambda _, x, order: x.transpose(order),
}
