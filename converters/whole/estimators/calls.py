"""Sees the calls that the user's function makes to fitted estimators, and can answer in their place."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from tflite_mel.importers.functions.hooks import with_other_code
from tflite_mel.importers.functions.refusals import Line, is_users_file

from .composites import WRAPPERS
from .graph import name_of

_METHODS = ("transform", "predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples")
#: The code of these runs as if it were the user's, so a pipeline may start with a step that computes the features.
_SEEN_THROUGH = (*WRAPPERS, "FunctionTransformer", "LabelEncoder")


@dataclass
class Call:
    """One call of an estimator's method."""

    estimator: Any
    method: str
    definition: FunctionType
    features: Any
    #: The user's lines that led to it, from the innermost out.
    lines: list[Line]
    result: Any = None

    @property
    def name(self) -> str:
        """The estimator and the method, for a message."""
        return f"{name_of(self.estimator)}'s {self.method}"

    @property
    def line(self) -> Line | None:
        """The user's line that made the call."""
        return next(iter(self.lines), None)

    def result_holding(self, values: np.ndarray) -> Any:
        """Returns these values in the shape and the container of the call's result."""
        values = np.array(values).reshape(np.shape(self.result))
        if hasattr(self.result, "columns"):
            return type(self.result)(values, columns=self.result.columns)
        return values


def all_methods() -> dict[FunctionType, str]:
    """Returns the function behind each method of each estimator that has been imported, with the method's name."""
    found, waiting = set(), [sys.modules["sklearn.base"].BaseEstimator]
    while waiting:
        found.update((kind := waiting.pop()).__mro__)
        waiting += kind.__subclasses__()
    # A method that only some settings have is a descriptor, which holds its function as `fn`.
    methods = {getattr(own := vars(kind).get(name), "fn", own): name for kind in found for name in _METHODS}
    functions = (own for own in methods if isinstance(own, FunctionType))
    return {own: methods[own] for own in functions if not is_users_file(inspect.unwrap(own).__code__.co_filename)}


@contextlib.contextmanager
def watched(
    methods: Iterable[tuple[FunctionType, str]], answer: Callable[[int, Call], Any] = lambda *_: None
) -> Iterator[list[Call]]:
    """Yields a list that gets the calls of these methods, apart from those that estimators make themselves.

    `answer` takes a call's number and the call. It gives the result, or None to let the estimator run.
    """
    calls: list[Call] = []
    is_inside = False

    def handle(definition: FunctionType, method: str, original: Any, arguments: Any, keywords: Any) -> Any:
        nonlocal is_inside
        if is_inside or name_of(arguments[0]) in _SEEN_THROUGH:
            return NotImplemented
        estimator, features = [*arguments, keywords.get("X")][:2]
        calls.append(call := Call(estimator, method, definition, features, list(Line.stack())))
        if (result := answer(len(calls) - 1, call)) is None:
            try:
                is_inside = True
                result = original(*arguments, **keywords)
            finally:
                is_inside = False
        # The user's code may change the result in place.
        call.result = result.copy() if hasattr(result, "copy") else result
        return result

    with contextlib.ExitStack() as stack:
        for definition, method in dict(methods).items():
            stack.enter_context(with_other_code(definition, functools.partial(handle, definition, method)))
        yield calls
