"""Values that a model cannot hold: the result of a comparison, and a spectrum's phase."""

from typing import Any

import numpy as np

from tflite_mel.importers.functions import mapping, source
from tflite_mel.importers.functions.cells import only_term, term_of
from tflite_mel.importers.functions.formulas import TINY, is_never_negative
from tflite_mel.importers.functions.recognition import with_short_digits
from tflite_mel.importers.functions.refusals import Line, Refusal, depends_on_values
from tflite_mel.importers.functions.trace import current
from tflite_mel.importers.functions.traced import Symbol, Traced, has_symbol
from tflite_mel.stages.nonzero import Nonzero

_MIRRORED = {"less": "greater", "greater": "less", "less_equal": "greater_equal", "greater_equal": "less_equal"}
#: No sound gives a value between zero and this. As a power of two, it divides exactly.
_LEAST = 2.0**-100


class Unusable(Symbol):
    """A result that the user's code may hold, as long as it does not use it."""

    def __init__(self, cause: str, fix: str) -> None:
        self._cause, self._fix = cause, fix

    def refuse(self, *_: Any, **__: Any) -> Any:
        """Raises the refusal, whatever is done with the value."""
        raise Refusal(self._cause, self._fix)

    __array_ufunc__ = __array_function__ = __array__ = __bool__ = __getitem__ = __len__ = refuse

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self.refuse()


def phase() -> Unusable:
    """Returns a stand-in for a spectrum's phase, which is refused if it is used."""
    return Unusable("No stage gives a spectrum's phase.", "Use its .real and .imag, or only its magnitude.")


class Condition(Unusable):
    """`x < limit`, and the like. It serves only as a floor, a ceiling, or a guard against dividing by zero."""

    def __init__(self, comparison: str, a: Any, b: Any) -> None:
        is_mirrored = not isinstance(a, Traced)
        self.comparison = _MIRRORED.get(comparison, comparison) if is_mirrored else comparison
        self.x, self.limit = (b, a) if is_mirrored else (a, b)

    def all(self) -> Any:
        """Does what `np.all` does."""
        return np.all(self)

    any = all

    def refuse(self, *_: Any, **__: Any) -> Any:
        raise depends_on_values("This picks values by comparing the audio's own")

    __array_ufunc__ = __array__ = __getitem__ = __len__ = refuse

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if function in (np.any, np.all):
            if source.is_asserted() or source.only_prints():
                return source.is_asserted()
            raise depends_on_values("This branches on the audio's values")
        return self.choice(*arguments[1:]) if function is np.where and arguments[0] is self else self.refuse()

    def __bool__(self) -> bool:
        """Takes a peak or a deviation not to be zero, as it is only for silence. The proof checks silence too."""
        if source.is_asserted() or source.only_prints():
            return source.is_asserted()
        is_exact = self._is_about_zero() and self.comparison not in ("less", "greater_equal")
        if self.x.cells.size != 1 or not (is_exact or self._is_about_next_to_nothing):
            raise depends_on_values("This branches on the audio's values")
        current().silence_excluded = current().silence_excluded or Line.running()
        if self.limit > _LEAST:
            current().faint_guards[term_of(self.x.cells)] = float(np.ravel(self.limit)[0]), Line.running()
        return self.comparison in ("greater", "greater_equal", "not_equal")

    def _is_about_zero(self, most: float = 0.0) -> bool:
        term = only_term(self.x.cells)
        return bool(term and is_never_negative(term) and _is_number(self.limit) and 0 <= self.limit <= most)

    @property
    def _is_about_next_to_nothing(self) -> bool:
        """A millionth of a sample or of a log is as good as zero. Of a power, it is quiet sound."""
        if self.comparison not in _MIRRORED or not self._is_about_zero(1e-6) or self.limit == 0:
            return False
        term = term_of(self.x.cells)
        names = {own.stage.name for own in (*term.spine, term) if own.stage}
        return bool(names & {"log", "db"}) or (term.is_samples and "power" not in names)

    def taken_from(self, x: Traced) -> Traced:
        """Stands for `x[x > 0]`, for a function of each value to be written back. Only then are others left out."""
        return x.copy() if self._is_about_zero() and self.comparison == "greater" else self.refuse()

    def choice(self, if_true: Any = None, if_false: Any = None) -> Any:
        """Traces `np.where`, if that is a maximum or a minimum."""
        is_above = self.comparison in ("greater", "greater_equal", "not_equal")
        high, low = (if_true, if_false) if is_above else (if_false, if_true)
        is_order = self.comparison in _MIRRORED
        if is_order and _is_same(high, self.x) and _is_same(low, self.limit):
            return np.maximum(self.x, self.limit)
        if is_order and _is_same(low, self.x) and _is_same(high, self.limit):
            return np.minimum(self.x, self.limit)
        if if_true is None or not self._is_about_zero():
            return self.refuse()
        if self.comparison in ("less", "greater_equal"):
            return high * 1
        if _is_same(high, self.x) and _is_number(low) and TINY <= low <= 1 / TINY:
            value = float(with_short_digits(np.asarray(low)).item())
            return self.x.holding(mapping.each_value(self.x.cells, lambda term: term.then(Nonzero, value=value)))
        low = 0 if _is_same(low, self.x) else low
        is_positive = np.minimum(self.x, _LEAST) / _LEAST
        return high * is_positive + low * (1 - is_positive) if has_symbol(low) or np.any(low) else high * is_positive


def as_divisor(x: Traced) -> Traced:
    """Returns `x` as a divisor. After `if peak > 1e-6`, a division by that peak divides fainter audio by 1."""
    term = only_term(x.cells)
    if not term or not term.is_samples or term not in current().faint_guards:
        return x
    limit, _ = current().faint_guards[term]
    is_faint = 1 - np.floor(np.minimum(x / limit, 1))
    return np.maximum(x, is_faint)


def _is_number(value: Any) -> bool:
    return not isinstance(value, Symbol) and value is not None and np.size(value) == 1


def _is_same(a: Any, b: Any) -> bool:
    if isinstance(a, Traced) and isinstance(b, Traced):
        return np.array_equal(a.cells, b.cells)
    return _is_number(a) and _is_number(b) and bool(np.float32(a) == np.float32(b))
