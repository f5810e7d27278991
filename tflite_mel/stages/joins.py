"""The ways in which `branches` makes one result of two, other than side by side."""

import operator
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from tflite_mel.ir import ops, trigonometry
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.signal import Signal

Join = Literal[
    "bands", "sum", "difference", "product", "quotient", "maximum", "minimum", "magnitude", "angle",
    "at_steps", "at_bands", "from", "until", "where", "as_long_as",
]  # fmt: skip


class Joiner(NamedTuple):
    """A join in the IR, and in the reference."""

    build: Callable[[Signal, Signal], Signal]
    compute: Callable[[np.ndarray, np.ndarray], np.ndarray]


def _magnitude(a: Signal, b: Signal) -> Signal:
    # The squares of weak values would be too small for a float.
    size = a.apply("abs").maximum(b.apply("abs")).clip(low=1e-37)
    return ((a / size).apply("square") + (b / size).apply("square")).apply("sqrt") * size


VALUE_BY_VALUE: dict[str, Joiner] = {
    "sum": Joiner(operator.add, np.add),
    "difference": Joiner(operator.sub, np.subtract),
    "product": Joiner(operator.mul, np.multiply),
    "quotient": Joiner(Signal.over, lambda a, b: a / np.where(b, b, 1)),
    "maximum": Joiner(Signal.maximum, np.maximum),
    "minimum": Joiner(Signal.minimum, np.minimum),
    "magnitude": Joiner(_magnitude, np.hypot),
    # Adding zero turns a negative zero into a plain one.
    "angle": Joiner(trigonometry.atan2, lambda a, b: np.arctan2(a + 0.0, b + 0.0)),
}


def _as_index(index: Signal, count: Signal | int) -> Signal:
    """Returns whole indices, in which a negative one counts from the end."""
    whole = index.apply("floor")
    return whole + whole.is_negative() * count


def _as_bound(x: Signal, index: Signal) -> Signal:
    return _as_index(index, x.count()).clip(low=0).minimum(x.count())


def _from(x: Signal, index: Signal) -> Signal:
    start = _as_bound(x, index)
    return x.excerpt(start, x.count() - start)


def _where(x: Signal, mask: Signal) -> Signal:
    is_left_out, positions = mask.apply("abs").exceeds(0).affine(-1, 1), mask.positions()
    # Those that are left out go past the end, where `at` gives zeros.
    order = (positions + is_left_out * x.count()).sorted_in_time()
    return x.at(order).then(ops.Excerpt(), is_left_out.affine(-1, 1).running_sum().max().as_samples())


def _as_long_as(x: Signal, ruler: Signal) -> Signal:
    if x.node.shape > ruler.node.shape:
        # A back end takes the length from a signal that is no narrower.
        one_band = ruler.take_bands(0, 1) if ruler.node.shape else ruler.frames(Framing(1, 1))
        ruler = one_band.broadcast_bands(x.bands)
    elif not x.node.shape and ruler.node.shape:
        ruler = ruler.take_bands(0, 1).as_samples()
    return x.then(ops.TrimLike(), ruler)


def _whole(index: np.ndarray) -> np.ndarray:
    return np.floor(index).astype(int)


def _steps_at(x: np.ndarray, indices: np.ndarray) -> np.ndarray:
    places = _whole(indices).ravel()
    is_inside = (-len(x) <= places) & (places < len(x))
    return np.concatenate([x, np.zeros((1, *x.shape[1:]))])[np.where(is_inside, places % max(len(x), 1), -1)]


def _bands_at(x: np.ndarray, indices: np.ndarray) -> np.ndarray:
    places = _whole(indices)
    return np.take_along_axis(x, np.clip(places + (places < 0) * x.shape[1], 0, x.shape[1] - 1), 1)


#: The first result is a signal, and the second says which of its values to take.
PICKING: dict[str, Joiner] = {
    "at_steps": Joiner(lambda x, index: x.at(_as_index(index, x.count())), _steps_at),
    "at_bands": Joiner(lambda x, index: x.bands_at(_as_index(index, x.bands)), _bands_at),
    "from": Joiner(_from, lambda x, index: x[_whole(index).item() :]),
    "until": Joiner(
        lambda x, index: x.then(ops.Excerpt(), _as_bound(x, index).as_samples()),
        lambda x, index: x[: _whole(index).item()],
    ),
    "where": Joiner(_where, lambda x, mask: x[mask.ravel() != 0]),
    "as_long_as": Joiner(_as_long_as, lambda x, ruler: _steps_at(x, np.arange(len(ruler)))),
}
