"""Checks on pasted arguments. One that cannot be honoured is an error, never ignored."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np
from pydantic import ValidationError, validate_call

from tflite_mel.errors import MelError, suggest

P = ParamSpec("P")
T = TypeVar("T")
Fields = dict[str, Any]


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Makes an unknown or mistyped argument a MelError."""
    names = [name for name in inspect.signature(function).parameters if name != "self"]
    # Built on first use: most runs never call these functions, and start-up time counts.
    validated = functools.cache(lambda: validate_call(config={"allow_inf_nan": False})(function))

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        for name in kwargs:
            if name not in names:
                raise MelError(f"{function.__name__} cannot honour '{name}'. {suggest(name, names)}")
        try:
            return validated()(*args, **kwargs)
        except ValidationError as error:
            problem = error.errors()[0]
            where = problem["loc"][0]
            given = "" if problem["type"].startswith("missing") else f" is {reprlib.repr(problem['input'])}"
            name = where if isinstance(where, str) else "an argument without a name"
            raise MelError(f"In {function.__name__}, {name}{given}: {problem['msg'].lower()}.") from None

    return call


def constructor(translate: Callable[P, Fields], build: Callable[[Fields], T]) -> Callable[P, T]:
    """Returns a function with `translate`'s signature, which checks its arguments and builds the result."""
    checked_translate = checked(translate)

    @functools.wraps(translate)
    def construct(*args: P.args, **kwargs: P.kwargs) -> T:
        return build(checked_translate(*args, **kwargs))

    return construct


def fields_of(sample_rate: int, **stages: Fields | None) -> Fields:
    """Returns the keys of a Spec that has these stages in this order. A stage that is None is left out."""
    return {"sample_rate": sample_rate, "stages": [{name: keys} for name, keys in stages.items() if keys is not None]}


def only(name: str, value: Any, *allowed: Any) -> None:
    """Refuses an argument that has none of the allowed values."""
    if value not in allowed:
        raise MelError(f"{name}={value!r} cannot be honoured. Use {' or '.join(map(repr, allowed))}.")


def choose(name: str, value: Any, translations: Mapping[Any, T]) -> T:
    """Returns our value for that of a library's argument, and refuses one that has no translation."""
    only(name, value, *translations)
    return translations[value]


def custom_window(values: Any) -> Fields:
    """Returns the keys of the `window` stage for an array."""
    try:
        return {"kind": "custom", "values": np.asarray(values).astype(np.float64, casting="same_kind").tolist()}
    except (TypeError, ValueError):
        raise MelError(f"The window must be a name or real numbers, not {reprlib.repr(values)}.") from None
