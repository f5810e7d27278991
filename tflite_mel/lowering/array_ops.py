"""The array operations that a back end must have for `lowering` to write a graph in it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tflite_mel.lowering.cost import Costs

#: It has a `shape`, in which an unknown size is None, and can be sliced. A float one has arithmetic too.
#: Axis 0 is the batch and axis 1 is time, unless a method says otherwise.
Tensor = Any
#: Maps the ops to write in, the last result and the next step to the next result. Each is [batch, 1, width].
Transition = Callable[["FloatOps", Tensor, Tensor], Tensor]


class Lowering(NamedTuple):
    """How one IR op is written in array operations."""

    #: It takes the array operations, the op, the op's inputs, and then its constants.
    write: Callable[..., Tensor]
    #: It takes the op, and gives arrays or None. They are made apart, since PyTorch and JAX must trace no NumPy.
    constants: Callable[[Any], Sequence[np.ndarray | float | None]] = lambda op: ()


class ArrayOps(Protocol):
    """Moves data, for float and integer graphs alike.

    A length may be unknown. Slices then count from the end and reshapes use -1, because XNNPACK drops a whole graph
    in which one size is computed from data.
    """

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        """Returns `x` in a shape of which one size may be -1."""

    def reshape_batched(self, x: Tensor, like: Tensor, *trailing: int) -> Tensor:
        """Returns `x` as [batch, -1, *trailing], with the batch size of `like`."""

    def reshape_like(self, x: Tensor, like: Tensor, *sizes: int) -> Tensor:
        """Returns `x` as [batch, *sizes], with the batch size of `like`. One of the sizes is -1."""

    def with_last_axis(self, x: Tensor) -> Tensor:
        """Returns `x` with one more axis, of size 1."""

    def concat(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor:
        """Joins any number of parts along an axis."""

    def transpose(self, x: Tensor, *order: int) -> Tensor:
        """Returns `x` with its axes in this order."""

    def pad_time(self, x: Tensor, before: int, after: int) -> Tensor:
        """Returns `x` with zeros added at each end."""

    def reverse_time(self, x: Tensor) -> Tensor:
        """Returns the steps of `x` backwards."""

    def trim(self, x: Tensor, steps: int) -> Tensor:
        """Returns the first `steps` steps, which `x` is sure to have. The result's length is known."""

    def at_most(self, x: Tensor, steps: int) -> Tensor:
        """Returns the first `steps` steps, or all of them if there are fewer."""

    def trim_like(self, x: Tensor, like: Tensor, factor: int = 1) -> Tensor:
        """Trims `x` to `factor` times the length of `like`, whose other axes must be no smaller."""


class FloatOps(ArrayOps, Protocol):
    """Computes in float32. A picture is [batch, height, width, channels]."""

    #: What the kernels that will run the graph take.
    costs: Costs

    def count(self, x: Tensor) -> Tensor:
        """Returns the length of `x` as [1, 1]. A known length is a NumPy array."""

    def trim_in_ratio(self, x: Tensor, like: Tensor, up: int, down: int, *, skipped: int = 0) -> Tensor:
        """Trims `x` to `(up * length - skipped) / down`, rounded up, where `like` has that length. Both are samples."""

    def take(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        """Returns the items at these indices, which are a vector of whole numbers."""

    def take_along(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        """Returns the items along `axis` at whole indices, which have the earlier axes of `x` and then one more."""

    def sort(self, x: Tensor) -> Tensor:
        """Sorts along the last axis, from the lowest value up."""

    def running_sum(self, x: Tensor) -> Tensor:
        """Returns the sum of each step and all before it."""

    def lookup(self, table: np.ndarray, indices: Tensor) -> Tensor:
        """Returns the entry of a vector for each index, in the shape of the indices."""

    def scan(self, transition: Transition, x: Tensor, start: Tensor) -> Tensor:
        """Returns each result of `transition` along time, for a recurrence that has no closed form."""

    def unary(self, function: str, x: Tensor) -> Tensor:
        """Applies abs, exp, floor, log, round, rsqrt, sqrt or square to each value."""

    def binary(self, operator: str, a: Tensor, b: Tensor) -> Tensor:
        """Returns the maximum, the minimum or the modulo of each two values."""

    def clip(self, x: Tensor, low: float | None, high: float | None) -> Tensor:
        """Limits each value from below, from above or both."""
        x = x if low is None else self.binary("maximum", x, low)
        return x if high is None else self.binary("minimum", x, high)

    def reduce(self, function: str, x: Tensor, axes: Sequence[int]) -> Tensor:
        """Returns the mean or the max along these axes, which stay with a size of 1."""

    def matmul(self, rows: Tensor, matrix: np.ndarray) -> Tensor:
        """Multiplies [rows, inputs] by [inputs, outputs]."""

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        """Multiplies [batch, rows, inputs] by [batch, inputs, outputs]. Neither is a constant."""

    def convolve(self, picture: Tensor, kernel: np.ndarray, *, stride: int = 1) -> Tensor:
        """Convolves with [height, width, inputs, outputs], striding in height. Further channels make groups."""

    def depthwise(self, picture: Tensor, kernel: np.ndarray, *, pads: bool = False, dilation: int = 1) -> Tensor:
        """Convolves each channel with its own filter, [height, width, channels]. The dilation is in height."""
