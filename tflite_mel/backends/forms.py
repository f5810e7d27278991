"""Each IR op in PyTorch and JAX. A form takes the ops to write in, the op, its inputs, and then its constants."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.lowering import filtering, lengths, slicing, spectrum
from tflite_mel.lowering.array_ops import Tensor


class FrameworkOps:
    """The part of `ArrayOps` that a known length needs, and what the two frameworks spell alike.

    Each adds `transpose`, `pad_time`, `frames`, `clip`, `largest`, `matmul`, `power_spectrum` and `as_indices`.
    """

    #: torch or jax.numpy
    library: Any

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


def constants_of(op: ops.Op) -> list[np.ndarray]:
    """The arrays that its form takes."""
    if isinstance(op, ops.Affine):
        return [np.asarray(op.factor), *[np.asarray(op.shift)] * bool(np.any(op.shift))]
    if isinstance(op, ops.Matrix):
        return [op.values()]
    if isinstance(op, ops.Filter):
        return [filtering.block_matrix(op)]
    if isinstance(op, ops.Resize):
        return [(np.arange(op.steps) + 0.5) / op.steps]
    return []


def _apply(xp: Any, op: ops.Apply, x: Tensor) -> Tensor:
    if op.function == "reciprocal_or_one":
        return 1 / xp.library.where(abs(x) < 1e-30, 1.0, x)
    if op.function in ("sqrt", "rsqrt"):
        # The slope of a root at zero would make gradients NaN on silence.
        root = xp.library.sqrt(x + 1e-30)
        return root if op.function == "sqrt" else 1 / root
    return getattr(xp.library, op.function)(x)


def _combined(xp: Any, name: str, a: Tensor, b: Tensor) -> Tensor:
    a, b = (x.reshape(*x.shape, *[1] * (max(a.ndim, b.ndim) - x.ndim)) for x in (a, b))
    return (operator.mod if name == "modulo" else getattr(xp.library, name))(a, b)


def _gain(xp: Any, op: ops.Gain, x: Tensor, per_clip: Tensor = None) -> Tensor:
    return x * op.factor if per_clip is None else _combined(xp, "multiply", x, per_clip)


def _log(xp: Any, op: ops.Log, x: Tensor) -> Tensor:
    return xp.library.log(xp.clip(x + op.offset if op.offset else x, op.floor, None))


def _emphasize(xp: Any, op: ops.FramePreemphasis, x: Tensor) -> Tensor:
    centred = x - x.mean(-1, keepdims=True) if op.remove_mean else x
    if not op.coefficient:
        return centred
    return filtering.emphasise(x, xp.concat([x[..., :1], x[..., :-1]]), op.coefficient, centred)


def _frame(xp: Any, op: ops.Frame, x: Tensor) -> Tensor:
    x, framing = filtering.mirrored_if_centred(xp, x, op)
    return xp.frames(slicing.pad(xp, x, framing), framing.length, framing.hop)


def _filter(xp: Any, op: ops.Filter, x: Tensor, matrix: Tensor) -> Tensor:
    """By a matrix, since a GPU shortens the factors of a convolution unless it is told not to."""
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


def _smooth(xp: Any, op: ops.Smooth, x: Tensor) -> Tensor:
    start = x[:, :1] if op.initial is None else xp.library.full_like(x[:, :1], op.initial)
    return filtering.decay(xp, x * op.share, start, op)


def _fit(xp: Any, op: ops.PadOrTrim, x: Tensor) -> Tensor:
    if op.padding in ("whole", "fill"):
        return lengths.repeat(xp, x, op)
    return xp.pad_time(x[:, : op.steps], 0, max(0, op.steps - x.shape[1]), op.value)


def _resize(xp: Any, op: ops.Resize, x: Tensor, centres: Tensor) -> Tensor:
    places = xp.clip(centres * x.shape[1] - 0.5, 0.0, None)
    before = xp.library.floor(places)
    early, late = (x[:, xp.as_indices(xp.clip(index, None, x.shape[1] - 1))] for index in (before, before + 1))
    return early + (late - early) * (places - before)[:, None]


def _reduce(xp: Any, op: ops.Reduce, x: Tensor) -> Tensor:
    axes = tuple(range(1, x.ndim if op.over_bands else 2))
    if op.function == "mean":
        return x.mean(axes, keepdims=True)
    return functools.reduce(xp.largest, reversed(axes), x)


FORMS: dict[type[ops.Op], Callable[..., Tensor]] = {
    ops.Affine: lambda xp, op, x, factor, shift=None: x * factor if shift is None else x * factor + shift,
    ops.Apply: _apply,
    ops.Arrange: lambda xp, op, x: slicing.arrange(xp, x, op.layout),
    ops.Bands: lambda xp, op, x: x[..., op.start : op.stop],
    ops.Clip: lambda xp, op, x: xp.clip(x, op.low, op.high),
    ops.Combine: lambda xp, op, a, b: _combined(xp, op.operator, a, b),
    ops.Concat: lambda xp, op, *parts: xp.concat(parts),
    ops.Count: lambda xp, op, x: xp.library.ones_like(x.reshape(1, -1)[:, :1]) * x.shape[1],
    ops.FramePreemphasis: _emphasize,
    ops.Filter: _filter,
    ops.PadOrTrim: _fit,
    ops.Flatten: lambda xp, op, x: x.reshape(*x.shape[:2], math.prod(x.shape[2:])),
    ops.Frame: _frame,
    ops.Gain: _gain,
    ops.BandMax: lambda xp, op, x: xp.largest(x, 2),
    ops.Limit: lambda xp, op, x: x[:, : op.steps],
    ops.Log: _log,
    ops.Matrix: _matrix,
    ops.PadToMultiple: lambda xp, op, x: lengths.pad_to_multiple(xp, x, op),
    ops.Pad: lambda xp, op, x: filtering.pad(xp, x, op),
    ops.PowerSpectrum: lambda xp, op, x: xp.power_spectrum(x, op.n_fft),
    ops.SignalPreemphasis: lambda xp, op, x: filtering.preemphasis(xp, x, op),
    ops.Reduce: _reduce,
    ops.Resize: _resize,
    ops.Smooth: _smooth,
    ops.TrimLike: lambda xp, op, x, like: x[:, : like.shape[1]],
}
