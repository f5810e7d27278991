"""The weights that resize a clip of any length, which a model works out from the number of its frames.

Each is a signal with the clip's frames, and with a band for each new frame. `filters/resizing.py` has the same weights
for a known length.
"""

import functools
import operator
from collections.abc import Callable, Iterable

import numpy as np

from tflite_mel.filters.kernels import KERNELS, Kernel
from tflite_mel.filters.resizing import Resizer
from tflite_mel.ir.edges import requiring
from tflite_mel.ir.ops import Constant
from tflite_mel.ir.signal import Signal

#: Up to this many frames, a new frame that lies exactly between two old ones takes the side that the library takes.
MOST_TABULATED = 2**14
#: A kernel is a table with so many entries to a pixel, and straight lines between them.
_KERNEL_STEPS = 1024
#: Within this many frames, the filter that turns values into a spline's coefficients has faded by 150 dB.
_SPLINE_REACH = 22


def takes_any_length(resizer: Resizer) -> bool:
    """Returns whether there are weights for a clip of any length."""
    if resizer.factor or resizer.filter == "gaussian":
        return False
    if resizer.family != "splines":
        return True
    is_cut = resizer.pad_mode == "cut"
    has_exact_edges = resizer.order < 2 or resizer.pad_mode in ("reflect", "symmetric", "cut")
    return resizer.size > 1 and has_exact_edges and (not is_cut or (resizer.align_corners and not resizer.antialias))


def prepared(x: Signal, resizer: Resizer) -> Signal:
    """Returns what the weights apply to, which for a spline is its coefficients."""
    if resizer.family != "splines":
        return x
    # The weights mirror the clip only once.
    x = requiring(x, resizer.order // 2 + 2)
    if resizer.order < 2:
        return x
    from scipy.ndimage import spline_filter1d

    taps = spline_filter1d(np.eye(2 * _SPLINE_REACH + 1)[_SPLINE_REACH], resizer.order)
    mode = "symmetric" if resizer.pad_mode == "symmetric" else "reflect"
    return x.pad(_SPLINE_REACH, _SPLINE_REACH, mode, repeats=True).filter(taps)  # type: ignore[arg-type]


class Weights:
    """Builds the weights for the frames of `x`."""

    def __init__(self, x: Signal, resizer: Resizer) -> None:
        self._resizer, self._size, self._new = resizer, resizer.size, np.arange(resizer.size)
        self._old = x.positions()
        self._count = self._old.max() + 1
        self._counts = self._count.broadcast_bands(self._size)

    def parts(self) -> list[Signal]:
        """Returns weights that add up to the whole. A kernel with taps has a part for each."""
        if self._resizer.family == "taps":
            return [self._only(index.clip(low=0).minimum(self._count - 1)) * weight for index, weight in self._taps()]
        if self._resizer.family == "splines":
            return [self._splines()]
        weights = {"runs": self._runs, "coverage": self._coverage, "window": self._window}[self._resizer.family]()
        return [weights / (weights.mean() * self._count)]

    # Places. float32 holds a whole part and a fraction where it would not hold their sum.

    def _divided(self, factor: np.ndarray, shift: Constant, divisor: int) -> tuple[Signal, Signal]:
        """Returns the whole part and the fraction of `(count * factor + shift) / divisor`, for whole arguments."""
        cycles = ((self._counts + 0.5) / divisor).apply("floor")
        rest = (self._counts - cycles * divisor).affine(factor, shift)
        whole = cycles * factor
        # The first quotient may be off by one.
        for _ in range(2):
            more = ((rest + 0.5) / divisor).apply("floor")
            whole, rest = whole + more, rest - more * divisor
        return whole, rest / divisor

    def _places(self) -> tuple[Signal, Signal]:
        if self._resizer.align_corners:
            return self._divided(self._new, -self._new, max(self._size - 1, 1))
        return self._divided(2 * self._new + 1, -self._size, 2 * self._size)

    def _as_the_library(self, name: str) -> Signal:
        """Returns the resizer's `firsts` or `stops`, by a formula and a table of the library's departures from it."""
        formula = _formula(self._resizer, name)
        index = self._divided(*formula)[0]
        rows, departures = _departures(self._resizer, name)
        if not departures.any():
            return index
        row = (self._count - 1).look_up(rows).broadcast_bands(self._size)
        return index + row.affine(self._size, self._new).look_up(departures.ravel())

    def _only(self, index: Signal) -> Signal:
        return (self._old - index).apply("abs").affine(-1, 1).clip(low=0)

    # The families

    def _runs(self) -> Signal:
        first = self._as_the_library("firsts")
        if self._resizer.filter.startswith("nearest"):
            return self._only(first)
        return (self._old - (first - 1)).minimum(self._as_the_library("stops") - self._old).clip(0, 1)

    def _coverage(self) -> Signal:
        starts, stops = (self._divided(edges, 0, self._size) for edges in (self._new, self._new + 1))
        return ((stops[0] - self._old) + stops[1]).clip(0, 1) - ((starts[0] - self._old) + starts[1]).clip(0, 1)

    def _window(self) -> Signal:
        below, beyond = self._places()
        offsets = (self._old - below) - beyond
        widened = offsets / (self._count / self._size).clip(low=1) if self._resizer.widens else offsets
        weights = _kernel_at(widened, self._resizer.kernel)
        if not self._resizer.filter.startswith("mks"):
            return weights
        # Pillow leaves an axis alone that has its size already, and these two kernels would not.
        differs = (self._count - self._size).apply("abs").clip(high=1)
        return weights * differs + self._only(below) * differs.affine(-1, 1)

    def _taps(self) -> list[tuple[Signal, Signal]]:
        """Returns the old frame and the weight of each tap."""
        resizer, kernel = self._resizer, self._resizer.kernel
        if resizer.filter == "area":
            below = self._as_the_library("firsts")
            excess = self._counts * (self._new + 1) - (below + 1) * self._size
            beyond = (excess * self._count.exceeds(excess)).clip(low=0) / self._count
        else:
            below, beyond = self._places()
            # OpenCV rounds the place to float32 first.
            beyond = (below + beyond) - below if resizer.weight_bits == 11 else beyond
        taps = range(1 - kernel.reach, kernel.reach + 1)
        return [(below + tap, _quantised(_kernel_at(beyond - tap, kernel), resizer.weight_bits)) for tap in taps]

    def _splines(self) -> Signal:
        resizer = self._resizer
        around: Callable[[Signal], Signal] = self._gaussian() if resizer.antialias else self._only
        if not resizer.order:
            weights = around(self._as_the_library("firsts"))
        elif resizer.pad_mode == "zeros":
            is_inside = lambda index: (index + 1).minimum(self._count - index).clip(0, 1)  # noqa: E731
            weights = _total(around(index) * (weight * is_inside(index)) for index, weight in self._taps())
        else:
            weights = _total(around(self._folded(index)) * weight for index, weight in self._taps())
        if resizer.pad_mode != "cut":
            return weights
        # At some lengths SciPy's rounding puts the last frame outside the clip, and it becomes zero.
        counts = np.arange(1, MOST_TABULATED + 1)
        is_outside = np.append(resizer.spacing(counts) * (self._size - 1) > counts - 1, False)
        is_last = (self._new == self._size - 1) * 1.0
        return weights * (self._count - 1).look_up(is_outside * 1.0).broadcast_bands(self._size).affine(-is_last, 1)

    def _folded(self, index: Signal) -> Signal:
        if self._resizer.pad_mode == "edge":
            return index.clip(low=0).minimum(self._count - 1)
        repeats_end = int(self._resizer.pad_mode == "symmetric")
        inside = index.maximum(index.affine(-1, -repeats_end))
        return inside.minimum(self._count.affine(2, repeats_end - 2) - inside)

    def _gaussian(self) -> Callable[[Signal], Signal]:
        """Returns what gives the weights of scikit-image's smoothing around an old frame."""
        old, count, mode = self._old, self._count, self._resizer.pad_mode
        sigma = (count / self._size).affine(0.5, -0.5).clip(low=0.01)
        radius = (count.affine(4, 0.5 - 3 * self._size) / (2 * self._size)).apply("floor").clip(low=0)

        def bell(offsets: Signal) -> Signal:
            is_near = (radius + 1 - offsets.apply("abs")).clip(0, 1)
            return ((offsets / sigma).apply("square") * -0.5).clip(low=-60).apply("exp") * is_near

        total = bell(old).mean() * count * 2 - 1
        from_the_end = count - 1 - old

        def around(index: Signal) -> Signal:
            weights = bell(old - index)
            # Each end has the weights of the frames beyond it.
            for inward, own in ((old, index), (from_the_end, count - 1 - index)) if mode != "zeros" else ():
                beyond = bell(inward + (own if mode == "reflect" else own + 1))
                if mode == "edge":
                    beyond = beyond.mean() * count * inward.affine(-1, 1).clip(low=0)
                weights = weights + (beyond * inward.clip(high=1) if mode == "reflect" else beyond)
            return weights / total

        return around


def _total(parts: Iterable[Signal]) -> Signal:
    return functools.reduce(operator.add, parts)


def _kernel_at(offsets: Signal, kernel: Kernel) -> Signal:
    distances = offsets.apply("abs").clip(high=kernel.reach)
    if kernel is KERNELS["linear"]:
        return distances.affine(-1, 1)
    table = kernel.at(np.arange(kernel.reach * _KERNEL_STEPS + 2) / _KERNEL_STEPS)
    below = (distances * _KERNEL_STEPS).apply("floor")
    return below.look_up(table) + below.look_up(np.diff(table)) * (distances * _KERNEL_STEPS - below)


def _quantised(weights: Signal, bits: int | None) -> Signal:
    """Rounds to so many bits of a fraction. A tie goes to the even one."""
    if not bits:
        return weights
    steps = weights * 2**bits
    nearest = (steps + 0.5).apply("floor")
    is_tie, is_odd = (nearest - steps + 0.5).apply("floor"), nearest - (nearest * 0.5).apply("floor") * 2
    return (nearest - is_tie * is_odd) / 2**bits


def _formula(resizer: Resizer, name: str) -> tuple[np.ndarray, Constant, int]:
    """Returns the arguments of `Weights._divided` that give a resizer's `firsts` or `stops`, rounding aside."""
    size, new = resizer.size, np.arange(resizer.size) + (name == "stops")
    if resizer.filter == "box":
        return 2 * new, size, 2 * size
    if resizer.align_corners:
        return 2 * new, size - 1 - 2 * new, 2 * size - 2
    if resizer.filter == "area" or (resizer.filter == "nearest" and resizer.library in ("opencv", "pytorch")):
        return new, size - 1 if name == "stops" else 0, size
    return 2 * new + 1, 0, 2 * size


@functools.lru_cache(16)
def _departures(resizer: Resizer, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns for each count of frames a row of the second array, which holds what the library adds to `_formula`."""
    counts, (factor, shift, divisor) = np.arange(1, MOST_TABULATED + 1)[:, None], _formula(resizer, name)
    departures = (getattr(resizer, name)(counts) - (counts * factor + shift) // divisor).astype(np.int8)
    numbers = {bytes(resizer.size): 0}
    rows = [numbers.setdefault(row.tobytes(), len(numbers)) for row in departures]
    return np.array([*rows, 0.0]), np.array([np.frombuffer(row, np.int8) for row in numbers], float)
