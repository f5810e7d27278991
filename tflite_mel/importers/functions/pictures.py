"""Resizing and colour maps, which several libraries have, on traced arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tflite_mel.importers.functions import mapping, selection, sizes, spectra
from tflite_mel.importers.functions.cells import bands_of, cells_at, frames_of, moved_to, only_term, term_of, time_axis
from tflite_mel.importers.functions.gathering import aligned, in_one_term, joined
from tflite_mel.importers.functions.refusals import NeedsLength
from tflite_mel.importers.functions.trace import Term
from tflite_mel.importers.functions.traced import Traced
from tflite_mel.ir.resizing import takes_any_length
from tflite_mel.stages.colours import Colours
from tflite_mel.stages.rescale import Rescale

#: The arithmetic with a number that is done on a colour table itself.
_ON_THE_TABLE = (np.add, np.subtract, np.multiply, np.divide, np.rint, np.floor)


def rescaled(x: Traced, shape: dict[int, Any], factors: dict[int, float] | None = None, **keys: Any) -> Traced:
    """Gives each axis in `shape` that size, by the keys of the `rescale` stage. The last of them is the width.

    Where the library spaces the new pixels by factors, those are given too.
    """
    x = x.holding(aligned(in_one_term(x.real_cells)))
    time, term = time_axis(x.cells), term_of(x.cells)
    width = [*shape][-1] % x.ndim
    factors = {axis % x.ndim: factor for axis, factor in (factors or {}).items()}
    shape = {axis % x.ndim: size for axis, size in shape.items()}
    follows_the_clip = time is not None and not term.is_fixed
    if follows_the_clip and factors.get(time, 1) != 1:  # type: ignore[arg-type]
        raise NeedsLength
    # A factor matters only where it gives no whole number of pixels.
    factors = {axis: own for axis, own in factors.items() if own * x.cells.shape[axis] != sizes.plain(shape[axis])}
    changed = {
        axis: int(sizes.plain(size))
        for axis, size in shape.items()
        if sizes.plain(size) != x.cells.shape[axis]
        or axis in factors
        or keys["filter"] in ("gaussian", "mitchell")
        or (axis == time and follows_the_clip and type(size) is not sizes.Size)
    }
    # One pixel only repeats, as where a grey picture is resized to three channels.
    for axis in [axis for axis in changed if x.cells.shape[axis] == 1 and keys.get("pad_mode") not in ("zeros", "cut")]:
        x = x.holding(x.cells.repeat(changed.pop(axis), axis))
    if _is_plain(**keys) and not factors:
        return spectra.resized(x, changed)
    keys |= {"width": "frames" if width == time else "bands"}
    across = [axis for axis in changed if axis != time]
    if time in changed:
        keys |= {"frames": changed[time], "frames_factor": factors.get(time)}
        if follows_the_clip and not all(takes_any_length(own) for _, own in Rescale(**keys).passes(term.count, 1)):
            raise NeedsLength
        if not across:
            return x.holding(mapping.along_time(x.cells, time, lambda own: own.then(Rescale, **keys)))
    for axis in across[::-1]:
        x = _across_bands(x, axis, bands=changed[axis], bands_factor=factors.get(axis), **keys)
        keys |= {"frames": None, "frames_factor": None}
    return x


def _is_plain(library: str, filter: str, **options: Any) -> bool:
    """Returns whether the `resize` stage does it, which more back ends have."""
    return filter == "linear" and library in ("opencv", "pytorch", "tensorflow") and not any(options.values())


def _across_bands(x: Traced, axis: int, **keys: Any) -> Traced:
    """Resizes an axis of bands, and perhaps time with it. Channels that are copies of each other are resized once."""
    time = time_axis(x.cells)
    moved = np.moveaxis(x.cells[None], (0 if time is None else time + 1, axis + 1), (0, -1))
    channels, places = np.unique(bands_of(moved[0]).reshape(-1, moved.shape[-1]), axis=0, return_inverse=True)
    source = selection.with_bands(selection.selected(term_of(x.cells), channels.ravel()))
    result = source.then(Rescale, channels=len(channels), **keys)
    bands = places.reshape(*moved.shape[1:-1], 1) * keys["bands"] + np.arange(keys["bands"])
    cells = cells_at(result, np.arange(result.count).reshape(-1, *[1] * bands.ndim), bands)
    return x.holding(np.moveaxis(cells, (0, -1), (0 if time is None else time + 1, axis + 1))[0])


def coloured(index: Traced, table: np.ndarray) -> Traced:
    """Returns the row of `table` for each whole value, along a new last axis."""
    cells = joined(index.real_cells)
    source = selection.with_bands(term_of(cells))
    bands = bands_of(cells)[..., None] + source.bands * np.arange(table.shape[1])
    return _Coloured(cells_at(source.then(Colours, table=table), frames_of(cells)[..., None], bands), table.dtype)


class _Coloured(Traced):
    """Colours that are scaled and cast in their table. As stages, float32 could round `colour * 255` the other way."""

    @property
    def _term(self) -> Term | None:
        term = only_term(self.cells) if self.cells.size else None
        return term if term and isinstance(term.stage, Colours) else None

    def _changed(self, term: Term, change: Callable[[np.ndarray], np.ndarray]) -> Traced:
        table = change(np.array(term.stage.table, self.dtype))  # type: ignore[union-attr]
        return _Coloured(moved_to(term.source.then(Colours, table=table), self.cells), table.dtype)

    def holding(self, cells: Any, dtype: Any = None) -> Traced:
        return _Coloured(cells, self.dtype if dtype is None else dtype, is_tensor=self.is_tensor)

    def numpy(self) -> Traced:
        return _Coloured(self.cells.copy(), self.dtype)

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Traced:
        kind = np.dtype(getattr(dtype, "as_numpy_dtype", dtype))
        if (term := self._term) and kind.kind in "iu" and not self.is_tensor:
            return self._changed(term, lambda table: table.astype(kind))
        return super().astype(dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        with_numbers = all(own is self or type(own) in (int, float) for own in inputs)
        if (term := self._term) and ufunc in _ON_THE_TABLE and method == "__call__" and with_numbers and not options:
            return self._changed(term, lambda table: ufunc(*(table if own is self else own for own in inputs)))
        return super().__array_ufunc__(ufunc, method, *inputs, **options)


def weighted_bytes(channels: Any, weights: tuple[int, ...], bits: int) -> Traced:
    """Returns the sum of channels of bytes times whole `weights`, rounded after it is divided by `2 ** bits`."""
    first, *others = (
        own.astype(np.float32) * (weight / 2**bits) for own, weight in zip(channels, weights, strict=True)
    )
    return (sum(others, first) + 0.5).astype(np.uint8)


def scaled_shape(shape: Any, factors: Any, whole: Callable[[float], int] = round) -> list[Any]:
    """Returns a shape times one factor, or one for each axis.

    A factor that follows from the clip's length is taken to give one size for any clip, which the proof then tests.
    """
    factors = factors if isinstance(factors, list | tuple | np.ndarray) else [factors] * len(shape)
    return [
        whole(sizes.plain(size) * sizes.plain(factor)) if sizes.sizes_in(factor) or factor != 1 else size
        for size, factor in zip(shape, factors, strict=True)
    ]
