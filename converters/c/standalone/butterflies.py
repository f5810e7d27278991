"""Small DFTs as straight-line C on complex numbers."""

import math
from collections.abc import Callable

from ..text import call


class Butterfly:
    """Writes the statements of one butterfly. `factor` writes a constant that is less than 1 in size."""

    def __init__(self, factor: Callable[[float], str]) -> None:
        self._factor = factor
        self.lines: list[str] = []

    def let(self, expression: str) -> str:
        """Declares a variable for the expression, and returns its name."""
        name = f"z{len(self.lines)}"
        self.lines.append(f"const phasors {name} = {expression};")
        return name

    def dft(self, inputs: list[str]) -> list[str]:
        """Returns expressions for the bins. The size is 1, 2, 4, 8 or an odd prime.

        Each input is computed only when it is needed, which leaves fewer values waiting in registers.
        """
        if len(inputs) % 2:
            return self._odd(inputs)
        even, odd = ([self._named(z) for z in self.dft(inputs[start::2])] for start in (0, 1))
        turns = [8 * k // len(inputs) for k in range(len(odd))]
        odd = [self._by_an_eighth(z) if eighths % 2 else z for z, eighths in zip(odd, turns, strict=True)]
        return [
            call(f"{sign}_turned" if eighths >= 2 else sign, a, b)
            for sign in ("plus", "minus")
            for a, b, eighths in zip(even, odd, turns, strict=True)
        ]

    def _named(self, expression: str) -> str:
        return expression if expression.isidentifier() else self.let(expression)

    def _by_an_eighth(self, z: str) -> str:
        return self.let(self._times(call("plus_turned", z, z), math.sqrt(0.5)))

    def _times(self, z: str, factor: float) -> str:
        return call("times", z, self._factor(factor))

    def _odd(self, inputs: list[str]) -> list[str]:
        """Bins `k` and `n - k` share their cosine terms, and differ in the sign of their sine terms."""
        inputs = [*map(self._named, inputs)]
        n, first = len(inputs), inputs[0]
        pairs = range(1, n // 2 + 1)
        sums, differences = ([self.let(call(sign, inputs[j], inputs[-j])) for j in pairs] for sign in ("plus", "minus"))
        bins = [self._total([first, *sums])] * n
        for k in pairs:
            angles = [2 * math.pi * j * k / n for j in pairs]
            cosines = self._total([first, *map(self._times, sums, map(math.cos, angles))])
            sines = self._total([*map(self._times, differences, map(math.sin, angles))])
            bins[k], bins[-k] = call("plus_turned", cosines, sines), call("minus_turned", cosines, sines)
        return bins

    def _total(self, terms: list[str]) -> str:
        total = self._named(terms[0])
        for term in terms[1:]:
            total = self.let(call("plus", total, term))
        return total
