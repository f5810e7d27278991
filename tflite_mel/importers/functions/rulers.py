"""Ordinary arrays among a function's results that follow the clip's length: the frames' times, and masks.

No trace sees how `np.arange(frames) / rate` or `[1] * frames + [0] * rest` is made. Its values show it, and the proof
at other lengths confirms it.
"""

from typing import Any

import numpy as np

from tflite_mel.importers.functions import selection, statistics
from tflite_mel.importers.functions.cells import cells_at, cells_of
from tflite_mel.importers.functions.trace import Term, current
from tflite_mel.importers.functions.traced import Traced, as_traced
from tflite_mel.stages.positions import Positions


def as_mask(value: Any, used: set[Term]) -> Traced | None:
    """Returns an array as a traced one, if it has one value for each of a term's frames and then another."""
    array = _as_vector(value)
    if array is None or len(changes := np.flatnonzero(array[1:] != array[:-1])) != 1:
        return None
    if not current().length_read or not (term := _term_with(int(changes[0]) + 1, used)):
        return None
    is_real = np.arange(len(array)) < _count_of(term)
    return as_traced(np.where(is_real, float(array[0]), float(array[-1]))).astype(array.dtype).reshape(np.shape(value))


def as_spread_times(value: Any, used: set[Term]) -> Traced | None:
    """Returns an array as a traced one, if it is `np.linspace(0, duration, frames)`."""
    trace, ruler = current(), _ruler(value, used)
    if not ruler or value[0] or not np.isclose(value[-1], trace.samples / trace.sample_rate, 1e-7, 0):
        return None
    term, _ = ruler
    seconds = _count_of(trace.terms[0]) / trace.sample_rate
    return _positions_of(term) * (seconds / np.maximum(_count_of(term) - 1, 1))


def as_times(value: Any, used: set[Term]) -> Traced | None:
    """Returns an array as a traced one, if it rises evenly and has a value for each of a term's frames."""
    if not (ruler := _ruler(value, used)):
        return None
    term, step = ruler
    times = _positions_of(term) * step + float(value[0])
    return Traced(times.cells, np.asarray(value).dtype)


def _as_vector(value: Any) -> np.ndarray | None:
    """Returns the values of an array or a list of numbers, if they lie along one axis."""
    if not isinstance(value, list) and not hasattr(value, "__array__"):
        return None
    array = np.asarray(value)
    return array.ravel() if array.dtype.kind in "biuf" and 1 < array.size == max(array.shape) else None


def _ruler(value: Any, used: set[Term]) -> tuple[Term, float] | None:
    """Returns the term whose frames an evenly rising array was counted from, and the array's step."""
    array = _as_vector(value)
    if array is None or np.ndim(value) != 1 or not any(len(array) in own for own in current().lengths.counts.values()):
        return None
    step = (float(array[-1]) - float(array[0])) / (len(array) - 1)
    is_even = step and np.allclose(array, float(array[0]) + step * np.arange(len(array)), 1e-6, 0)
    return (term, step) if is_even and (term := _term_with(len(array), used)) else None


def _term_with(count: int, used: set[Term]) -> Term | None:
    """Returns a term that has so many frames for this clip, and at best is `used` for other results."""
    trace, by_rule = current(), dict[object, Term]()
    for term in sorted(trace.terms, key=lambda term: term not in used):
        if term.count == count and not term.is_fixed:
            by_rule.setdefault(term.signal.node.grid.count_rule, term)
    options = list(by_rule.values())
    return trace.choose(("frames of", count), options) if options[1:] else next(iter(options), None)


def _count_of(term: Term) -> Traced:
    return Traced(cells_at(statistics.count_of(term), 0, 0))


def _positions_of(term: Term) -> Traced:
    return Traced(cells_of(selection.with_bands(term).then(Positions)).ravel())
