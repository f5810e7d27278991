"""Turns pydantic's findings into sentences about the keys that the user typed."""

import reprlib
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tflite_mel.errors import MelError, suggest

Model = TypeVar("Model", bound=BaseModel)


def validated(kind: type[Model], values: Any, *, within: str = "", whole: str = "the Spec") -> Model:
    """Returns `values` as a `kind`, or raises a MelError with one line for each key that is wrong.

    In those lines each key starts with `within`, and all of the keys together are called `whole`.
    """
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        # A mistyped key also shows up as a missing one, so it goes first.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    by_key: dict[tuple[str, type[BaseModel]], list[ErrorDetails]] = {}
    for problem in problems:
        path, owner = _locate(problem, kind)
        by_key.setdefault((".".join(filter(None, [within, *path])), owner), []).append(problem)
    raise MelError("\n".join(_sentence(key, owner, found, whole) for (key, owner), found in by_key.items()))


def _sentence(key: str, owner: type[BaseModel], problems: list[ErrorDetails], whole: str) -> str:
    first, name = problems[0], key.rpartition(".")[2]
    if first["type"] == "extra_forbidden":
        inner = [outer for outer in owner.model_fields if name in getattr(_model_of(owner, outer), "model_fields", ())]
        hint = f"Did you mean '{inner[0]}.{name}'?" if inner else suggest(name, owner.model_fields)
        return f"Unknown key '{key}'. {hint if owner.model_fields else 'That stage has no keys.'}"
    if first["type"] == "missing" and len(problems) == 1:
        return f"'{key}' is missing."
    if first["type"] == "value_error":
        return f"In {repr(key) if key else whole}, {first['ctx']['error']}."
    if first["type"] in ("model_type", "model_attributes_type"):
        return f"'{key}' must hold keys and values, not {reprlib.repr(first['input'])}."
    wishes = dict.fromkeys(
        problem["msg"].removeprefix("Input should be ").replace("valid tuple", "list") for problem in problems
    )
    return f"'{key}' is {reprlib.repr(first['input'])}, but should be {', or '.join(wishes)}."


def _locate(problem: ErrorDetails, owner: type[BaseModel]) -> tuple[list[str], type[BaseModel]]:
    """Returns the path to a problem's key, without pydantic's names for a union's members, and the key's class."""
    path = [str(part) for part in problem["loc"]]
    depth = 1
    while depth < len(path) and (inner := _model_of(owner, path[depth - 1])):
        owner, depth = inner, depth + 1
    return path[:depth], owner


def _model_of(owner: type[BaseModel], key: str) -> type[BaseModel] | None:
    """Returns the class of a key that holds keys of its own."""
    annotation = owner.model_fields[key].annotation if key in owner.model_fields else None
    members = (each for each in get_args(annotation) or [annotation] if not get_args(each))
    return next((each for each in members if isinstance(each, type) and issubclass(each, BaseModel)), None)
