"""The statements of one function, and the arrays that they use in the state's work area."""

import re
from dataclasses import dataclass

from ..text import call


@dataclass(frozen=True)
class Array:
    """One step of a signal, or one in each lane."""

    name: str
    width: int
    #: Its place in the work area.
    slots: range
    #: In fixed point, it holds plain words that count in steps of two to this power. None if it holds values.
    exponent: int | str | None = None

    def __str__(self) -> str:
        return self.name


class Body:
    """An array's slots are dealt out again once it is released."""

    def __init__(self, first_slot: int) -> None:
        self.lines: list[str] = []
        #: The slots that it uses, without and with the scratch space that only SIMD needs.
        self.size = self.size_with_lanes = first_slot
        self._holds: dict[range, int] = {range(first_slot): 1}
        self._names = 0

    def name(self, about: str) -> str:
        """Returns a new identifier, made from any words."""
        self._names += 1
        return f"{'_'.join(re.findall('[a-z]+', about.lower()))}_{self._names}"

    def call(self, function: str, *arguments: object) -> None:
        """Adds a statement."""
        self.lines.append(f"{call(function, *arguments)};")

    def array(self, about: str, kind: str, width: int, slots: int, exponent: int | str | None = None) -> Array:
        """Declares one of a C type. It is held once."""
        start = self._first_fit(slots)
        array = Array(self.name(about), width, range(start, start + slots), exponent)
        self._holds[array.slots] = 1
        self.size = max(self.size, array.slots.stop)
        self.size_with_lanes = max(self.size_with_lanes, self.size)
        self.lines.append(self._declaration(kind, array))
        return array

    def _declaration(self, kind: str, array: Array) -> str:
        return f"{kind} *const {array} = ({kind} *)(job->work + {array.slots.start});"

    def scratch(self, slots: int) -> int:
        """Returns where the next statement may use this many slots, if there are several lanes."""
        start = self._first_fit(slots)
        self.size_with_lanes = max(self.size_with_lanes, start + slots)
        return start

    def hold(self, array: Array, times: int = 1) -> Array:
        """Keeps an array's slots until it has been released `times` more times."""
        self._holds[array.slots] += times
        return array

    def release(self, *arrays: Array) -> None:
        """Releases each array once, and frees the slots of one that is no longer held."""
        for array in arrays:
            self._holds[array.slots] -= 1
            if not self._holds[array.slots]:
                del self._holds[array.slots]

    def is_last_use(self, array: Array) -> bool:
        """Whether its next release frees it, so that it may be written over."""
        return self._holds[array.slots] == 1

    def _first_fit(self, slots: int) -> int:
        start = 0
        for taken in sorted(self._holds, key=lambda taken: taken.start):
            if taken.start >= start + slots:
                break
            start = max(start, taken.stop)
        return start


class LocalBody(Body):
    """A body whose arrays are local variables. They must be tiny, and a compiler then keeps them in registers."""

    def _declaration(self, kind: str, array: Array) -> str:
        return f"{kind} {array}[{array.width}];"
