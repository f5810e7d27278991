"""The IR's ops in PyTorch and JAX, which have an FFT and know every size when they run."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.lowering import filtering, lengths, shared, slicing, spectrum
from tflite_mel.lowering.array_ops import Lowering, Tensor


class FrameworkOps:
    """The part of `FloatOps` that the two frameworks need and spell alike.

    Each adds `transpose`, `pad_time`, `frames`, `clip`, `largest`, `sort`, `gather`, `matmul`, `power_spectrum` and
    `as_indices`.
    """

    #: It is torch or jax.numpy.
    library: Any
    largest: Any
    gather: Any
    as_indices: Any
    matmul: Any

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return x.reshape(shape)

    def reshape_batched(self, x: Tensor, like: Tensor, *trailing: int) -> Tensor:
        return x.reshape(like.shape[0], -1, *trailing)

    def reshape_like(self, x: Tensor, like: Tensor, *sizes: int) -> Tensor:
        return x.reshape(like.shape[0], *sizes)

    def with_last_axis(self, x: Tensor) -> Tensor:
        return x[..., None]

    def concat(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor:
        return self.library.concatenate(list(parts), axis) if len(parts) > 1 else parts[0]

    def reverse_time(self, x: Tensor) -> Tensor:
        return self.library.flip(x, (1,))

    def trim(self, x: Tensor, steps: int) -> Tensor:
        return x[:, :steps]

    at_most = trim

    def trim_like(self, x: Tensor, like: Tensor) -> Tensor:
        return x[:, : like.shape[1]]

    def count(self, x: Tensor) -> Tensor:
        return self.library.ones_like(x.reshape(1, -1)[:, :1]) * x.shape[1]

    def take(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        return x[(slice(None),) * axis + (self.as_indices(indices),)]

    def take_along(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        return self.gather(x, self.as_indices(indices).reshape(*indices.shape, *[1] * (x.ndim - axis - 1)), axis)

    def lookup(self, table: Tensor, indices: Tensor) -> Tensor:
        # The zeros give a loss after the table a gradient of zero, as `floor` does, where PyTorch would have none.
        return self.library.asarray(table)[self.as_indices(indices)] + indices * 0

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        return self.matmul(left, right)

    def running_sum(self, x: Tensor) -> Tensor:
        return x.cumsum(1)

    def binary(self, name: str, a: Tensor, b: Tensor) -> Tensor:
        return (operator.mod if name == "modulo" else getattr(self.library, name))(a, b)

    def reduce(self, function: str, x: Tensor, axes: Sequence[int]) -> Tensor:
        if function == "mean":
            return x.mean(tuple(axes), keepdims=True)
        return functools.reduce(self.largest, reversed(axes), x)


def _apply(xp: Any, op: ops.Apply, x: Tensor) -> Tensor:
    if op.function == "reciprocal_or_one":
        return 1 / xp.library.where(abs(x) < 1e-30, 1.0, x)
    if op.function in ("sqrt", "rsqrt"):
        # The slope of a root at zero would make gradients NaN on silence.
        root = xp.library.sqrt(x + 1e-30)
        return root if op.function == "sqrt" else 1 / root
    return getattr(xp.library, op.function)(x)


def _frame(xp: Any, op: ops.Frame, x: Tensor) -> Tensor:
    x, framing = filtering.mirrored_if_centred(xp, x, op)
    return xp.frames(slicing.pad(xp, x, framing), framing.length, framing.hop)


def _power_spectrum(xp: Any, op: ops.PowerSpectrum, frames: Tensor, window: Tensor) -> Tensor:
    frames = filtering.frame_preemphasis(xp, op.emphasis, frames)
    return xp.power_spectrum(frames if window is None else frames * window, op.n_fft)


def _filter(xp: Any, op: ops.Filter, x: Tensor, matrix: Tensor) -> Tensor:
    """Filters by a matrix, since a GPU shortens the factors of a convolution unless it is told not to."""
    framing, (length, block) = op.framing, matrix.shape
    padded = xp.pad_time(slicing.pad(xp, x, framing), 0, framing.hop * (block - 1))
    rows = xp.library.moveaxis(xp.frames(padded, length, framing.hop * block), 2, -1)
    if x.ndim == 2:
        # Taken round the sums, an offset in the samples adds no rounding noise to them.
        offset = rows.mean(-1, keepdims=True)
        sums = _product_in_runs(xp, rows - offset, matrix) + offset * matrix[:, 0].sum()
    else:
        sums = xp.library.moveaxis(xp.matmul(rows, matrix), -1, 2)
    return xp.reshape_batched(sums, x, *x.shape[2:])[:, : framing.count(x.shape[1])]


def _matrix(xp: Any, op: ops.Matrix, x: Tensor, matrix: Tensor) -> Tensor:
    return _product_in_runs(xp, x, matrix) if op.in_runs else xp.matmul(x, matrix)


def _product_in_runs(xp: Any, x: Tensor, matrix: Tensor) -> Tensor:
    # A short matrix can afford shorter runs than a .tflite has.
    terms = min(128, max(32, matrix.shape[0] // 8))
    return spectrum.matmul_in_runs(xp, x.reshape(-1, x.shape[-1]), matrix, terms).reshape(*x.shape[:-1], -1)


def _pad_or_trim(xp: Any, op: ops.PadOrTrim, x: Tensor) -> Tensor:
    if op.repeats:
        return lengths.repeat(xp, op, x)
    return xp.pad_time(x[:, : op.steps], 0, max(0, op.steps - x.shape[1]), op.value)


def _resize(xp: Any, op: ops.Resize, x: Tensor, centres: Tensor) -> Tensor:
    places = xp.clip(centres * x.shape[1] - 0.5, 0.0, None)
    before = xp.library.floor(places)
    early, late = (x[:, xp.as_indices(xp.clip(index, None, x.shape[1] - 1))] for index in (before, before + 1))
    return early + (late - early) * (places - before)[:, None]


LOWERINGS: dict[type[ops.Op], Lowering] = shared.LOWERINGS | {
    ops.Apply: Lowering(_apply),
    ops.Filter: Lowering(_filter, lambda op: [filtering.block_matrix(op)]),
    ops.Frame: Lowering(_frame),
    ops.FramePreemphasis: Lowering(filtering.frame_preemphasis),
    ops.Matrix: Lowering(_matrix, lambda op: [op.values()]),
    ops.PadOrTrim: Lowering(_pad_or_trim),
    ops.PowerSpectrum: Lowering(_power_spectrum, lambda op: [shared.unless_neutral(op.window, 1)]),
    ops.Resize: Lowering(_resize, lambda op: [(np.arange(op.steps) + 0.5) / op.steps]),
}
