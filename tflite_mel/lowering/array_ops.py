"""What a back end must have for `lowering` to write a graph in it."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

#: It has a `shape`, in which an unknown size is None, and can be sliced. A float one has arithmetic too.
#: Axis 0 is the batch and axis 1 is time, unless a method says otherwise.
Tensor = Any
#: From the ops to write in, the last result and the next step, to the next result. Each is [batch, 1, width].
Step = Callable[["FloatOps", Tensor, Tensor], Tensor]


class ArrayOps(Protocol):
    """Moving data, for float and integer graphs alike.

    A length may be unknown. Slices then count from the end and reshapes use -1, because XNNPACK drops a whole graph
    in which one size is computed from data.
    """

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        """One size may be -1."""

    def reshape_batched(self, x: Tensor, like: Tensor, *trailing: int) -> Tensor:
        """To [batch, -1, *trailing], with the batch size of `like`."""

    def reshape_like(self, x: Tensor, like: Tensor, *sizes: int) -> Tensor:
        """To [batch, *sizes], with the batch size of `like`. One size is -1."""

    def with_last_axis(self, x: Tensor) -> Tensor:
        """With one more axis, of size 1."""

    def concat(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor:
        """Any number of parts."""

    def transpose(self, x: Tensor, *order: int) -> Tensor:
        """With the axes in this order."""

    def pad_time(self, x: Tensor, before: int, after: int) -> Tensor:
        """With zeros added at each end."""

    def reverse_time(self, x: Tensor) -> Tensor:
        """Backwards."""

    def trim(self, x: Tensor, steps: int) -> Tensor:
        """The first so many steps, which it is sure to have. The result's length is known."""

    def at_most(self, x: Tensor, steps: int) -> Tensor:
        """The first so many steps, or all if there are fewer."""

    def trim_like(self, x: Tensor, like: Tensor, factor: int = 1) -> Tensor:
        """Trimmed to `factor` times the length of `like`. Its other axes must be no smaller."""


class FloatOps(ArrayOps, Protocol):
    """Arithmetic in float32. A picture is [batch, height, width, channels]."""

    #: What a refusal calls the back end.
    name: str

    def count(self, x: Tensor) -> Tensor:
        """The length, as [1, 1]. A known one is a NumPy array."""

    def take(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        """The items at these indices, which are a vector of whole numbers."""

    def lookup(self, table: np.ndarray, indices: Tensor) -> Tensor:
        """The entry of a vector for each index, in the shape of the indices."""

    def scan(self, step: Step, x: Tensor, start: Tensor) -> Tensor:
        """Each result of `step` along time, for a recurrence that has no closed form."""

    def unary(self, function: str, x: Tensor) -> Tensor:
        """abs, exp, floor, log, round, rsqrt, sqrt or square."""

    def binary(self, operator: str, a: Tensor, b: Tensor) -> Tensor:
        """maximum, minimum or modulo."""

    def reduce(self, function: str, x: Tensor, axes: Sequence[int]) -> Tensor:
        """mean or max. The axes stay, with a size of 1."""

    def matmul(self, rows: Tensor, matrix: np.ndarray) -> Tensor:
        """[rows, inputs] times [inputs, outputs]."""

    def convolve(self, picture: Tensor, kernel: np.ndarray, *, stride: int = 1) -> Tensor:
        """By [height, width, inputs, outputs], with a stride in height. With more channels than inputs, in groups."""

    def depthwise(self, picture: Tensor, kernel: np.ndarray, *, pads: bool = False, dilation: int = 1) -> Tensor:
        """Each channel by its own filter, [height, width, channels]. The dilation is in height."""
