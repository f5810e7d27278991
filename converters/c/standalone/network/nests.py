"""Finds nested loops that visit given addresses, so that a slice, a transpose or a broadcast needs no table."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .program import buffer_numbers


@dataclass(frozen=True)
class Loop:
    """A count, and how far each of several pointers moves in one turn."""

    count: int
    strides: tuple[int, ...]


@dataclass(frozen=True)
class Nest:
    """An address for each pointer, and the loops around it, from the innermost out."""

    starts: tuple[int, ...]
    loops: tuple[Loop, ...]


def nests_of(*pointers: np.ndarray) -> list[Nest]:
    """Returns nests that visit each place of these flat arrays of addresses once. No pointer leaves its buffer."""
    points = np.stack(pointers, 1)
    buffers = buffer_numbers(points)
    order = np.lexsort(buffers.T)
    ends = np.flatnonzero(np.diff(buffers[order], axis=0).any(1)) + 1
    return [nest for group in np.split(points[order], ends) if len(group) for nest in _nests(group, ())]


def _nests(points: np.ndarray, inner: tuple[Loop, ...]) -> Iterator[Nest]:
    """Makes a loop of each run of evenly spaced points, and then does the same with the starts of equal loops."""
    strides, starts = np.diff(points, axis=0), defaultdict[Loop, list[int]](list)
    last_points = np.append(np.flatnonzero(np.diff(strides, axis=0).any(1)) + 1, len(strides))
    first = 0
    while first < len(strides):
        last = int(last_points[np.searchsorted(last_points, first, "right")])
        starts[Loop(last - first + 1, tuple(strides[first].tolist()))].append(first)
        first = last + 1
    for loop, firsts in starts.items():
        yield from _nests(points[firsts], (*inner, loop))
    if first < len(points):
        yield Nest(tuple(points[first].tolist()), inner)
