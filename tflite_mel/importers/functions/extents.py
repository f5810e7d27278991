"""The size of an array of cells along time, and the bounds that a slice of it has."""

import operator
from typing import Any

import numpy as np

from tflite_mel.importers.functions import sizes
from tflite_mel.importers.functions.cells import Cells, frames_of, terms_of, time_axis
from tflite_mel.importers.functions.refusals import Line
from tflite_mel.importers.functions.trace import current

#: A slice that leaves out fewer samples, as `x[1:]` does, has no bound that is worth a proof.
_FEWEST = 16


def shape_of(cells: Cells) -> list[Any]:
    """Returns the array's shape, with a Size for the axis that grows with the clip."""
    trace, shape = current(), list[Any](cells.shape)
    growing = [term for term in terms_of(cells) if not term.is_fixed] if cells.size and trace.follows_sizes else []
    if not growing:
        return shape
    term, axis = growing[0], time_axis(cells)
    if axis is None:
        # Frames and bands lie along one axis, or the clip is so short that it has one frame.
        frames = frames_of(cells)
        spreads = [np.ptp(frames, own).max() for own in range(cells.ndim)]
        if not max(spreads, default=0):
            return shape
        axis = int(np.argmax(spreads))
    elif trace.loops and np.ptp(frames_of(cells[cells >= 0])) < term.count / 2:
        # It is the frame of one round of a loop.
        return shape
    now, count = shape[axis], term.signal.node.grid.count
    each = 1 if abs(now - term.count) < term.count / 4 else now / term.count
    formula = lambda own: own * each + (now - term.count * each), term
    shape[axis] = sizes.Size(now, lambda samples: now + int((count(samples) - term.count) * each), formula=formula)
    return shape


def note_slices(cells: Cells, key: tuple[Any, ...]) -> None:
    """Notes each slice that reaches past this clip's end, since it would cut a longer clip."""
    if not current().follows_sizes:
        return
    parts = [part for part in key if part is not None]
    ellipsis = next((place for place, part in enumerate(parts) if part is ...), len(parts))
    ends = [
        (place if place < ellipsis else place - len(parts), end, end is part.start)
        for place, part in enumerate(parts)
        if isinstance(part, slice)
        for end in (part.start, part.stop)
        if end is not None
    ]
    shape = shape_of(cells) if ends and len(parts) - (ellipsis < len(parts)) <= cells.ndim else []
    for axis, end, is_start in ends if shape else ():
        note_end(shape[axis], end)
        if is_start and type(shape[axis]) is sizes.Size and sizes.plain(end) < 0:
            current().lengths.from_the_end = current().lengths.from_the_end or Line.running()


def note_end(length: Any, end: Any) -> None:
    """Notes where an index meets either end of an axis of this length."""
    if type(end) is not sizes.Size:
        end = operator.index(end)
        is_samples = type(length) is sizes.Size and length.value > current().samples / 2
        if not end or (is_samples and abs(end) < _FEWEST):
            return
    sizes.note_branch(lambda size, index: (index > 0, index < 0, abs(index) > size), length, end)


def note_cuts(cells: Cells, places: Any, parts: Any) -> None:
    """Notes the bounds of a call such as `np.split`. How many parts it gave may be a count."""
    for length in sizes.sizes_in(shape_of(cells)):
        for place in _numbers_in(places):
            note_end(length, place)
        if isinstance(parts, list | tuple):
            sizes.counted(length, len(parts))


def _numbers_in(value: Any) -> list[Any]:
    if isinstance(value, slice):
        return _numbers_in([value.start, value.stop])
    if isinstance(value, list | tuple | np.ndarray) and np.iterable(value):
        return [number for item in (*value[:8], *value[8:][-8:]) for number in _numbers_in(item)]
    return [value] if isinstance(value, int | np.integer) and abs(sizes.plain(value)) > 3 else []


def cuts_at_a_share(key: Any) -> bool:
    """Returns whether the model is to work a slice's bounds out, as for `x[: len(x) // 2]`.

    No stage takes a share of the clip, but one may do what the code does as a whole, so that is tried first.
    """
    slices = [part for part in (key if isinstance(key, tuple) else (key,)) if isinstance(part, slice)]
    ends = sizes.sizes_in([[part.start, part.stop] for part in slices])
    return any(map(_is_a_share, ends)) and current().choose("shares", [False, True]) and counts_in_the_model()


def _is_a_share(size: sizes.Size) -> bool:
    whole = size
    while isinstance(source := next(iter(sizes.sizes_in(whole.formula)), None), sizes.Size):
        whole = source
    rise, whole_rise = (own.at(2**30) - own.at(2**29) for own in (size, whole))
    return bool(0.01 * whole_rise < abs(rise) < 0.99 * whole_rise)


def counts_in_the_model() -> bool:
    """Returns whether a number of frames is worked out by the model.

    Code may also count them in a way that no trace sees. Only a sum that holds the same constant then cancels it.
    """
    return current().choose("counts", [True, False])
