"""Numbers that follow from the clip's length. They are ordinary numbers that note what they are compared with.

So the proof knows at which lengths `if len(audio) > 30 * rate` would take the other course.
"""

import operator
from collections.abc import Callable
from numbers import Real
from typing import Any

from tflite_mel.importers.functions.trace import running


class _Size:
    #: How much it grows with each further sample.
    slope: float


class WholeSize(_Size, int):
    """Such as `len(audio)`."""


class FractionalSize(_Size, float):
    """Such as `len(audio) / rate`."""


def size(value: Any, slope: float) -> Any:
    """The value itself, if it does not grow."""
    if not slope or not isinstance(value, int | float):
        return value
    result = WholeSize(value) if isinstance(value, int) else FractionalSize(value)
    result.slope = slope
    return result


def slope_of(value: Any) -> float:
    """Zero for any other value."""
    return value.slope if isinstance(value, _Size) else 0.0


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, WholeSize) else float(value) if isinstance(value, FractionalSize) else value


def note_comparison(a: Any, b: Any) -> None:
    """Notes the length at which the two would be equal."""
    slope, trace = slope_of(a) - slope_of(b), running()
    if trace and slope and isinstance(a, Real) and isinstance(b, Real):
        samples = trace.samples + (_plain(b) - _plain(a)) / slope
        if 1 <= samples < 1e12:
            trace.thresholds.add(round(samples))


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        note_comparison(self, other)
        return compare(_plain(self), _plain(other))

    return method


def _arithmetic(name: str, *, is_reflected: bool) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        operands = (other, self) if is_reflected else (self, other)
        now, later = ([_plain(x) + slope_of(x) * more for x in operands] for more in (0, 1000))
        smooth = getattr(operator, name.replace("floordiv", "truediv"))
        return size(getattr(operator, name)(*map(_plain, operands)), (smooth(*later) - smooth(*now)) / 1000)

    return method


for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(_Size, f"__{_name}__", _comparison(getattr(operator, _name)))
for _name in ("add", "sub", "mul", "truediv", "floordiv"):
    setattr(_Size, f"__{_name}__", _arithmetic(_name, is_reflected=False))
    setattr(_Size, f"__r{_name}__", _arithmetic(_name, is_reflected=True))
