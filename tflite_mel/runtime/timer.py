"""Times calls on a noisy machine."""

import statistics
import timeit
from collections.abc import Callable, Mapping
from typing import TypeVar

Name = TypeVar("Name")

#: Each turn is long enough to warm the caches that the last rival used.
_TURN_SECONDS = 0.004


def race(rivals: Mapping[Name, Callable[[], object]], rounds: int) -> dict[Name, list[float]]:
    """Returns each rival's seconds per call in each round.

    The rivals take turns, so that a busy moment slows them all alike.
    """
    calls = {
        name: max(1, round(_TURN_SECONDS / min(_time(call, 1) for _ in range(3)))) for name, call in rivals.items()
    }
    times: dict[Name, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, call in rivals.items():
            times[name].append(_time(call, calls[name]))
    return times


def median_ratio(slow: list[float], fast: list[float]) -> float:
    """Returns the median, over the rounds of a race, of one rival's time divided by another's."""
    return statistics.median(a / b for a, b in zip(slow, fast, strict=True))


def _time(call: Callable[[], object], count: int) -> float:
    return max(timeit.timeit(call, number=count), 1e-9) / count
