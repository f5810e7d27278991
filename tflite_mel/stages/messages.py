"""Turns pydantic's findings into sentences about the keys that the user typed."""

import reprlib
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tflite_mel.errors import suggest


def explain(error: ValidationError, root: type[BaseModel], *, within: str = "") -> str:
    """One line for each key that is wrong. `within` is the key of the root itself, if it has one."""
    by_key: dict[str, list[tuple[ErrorDetails, type[BaseModel]]]] = {}
    for problem in error.errors():
        key, owner = _locate(problem, root)
        by_key.setdefault(".".join(filter(None, [within, key])), []).append((problem, owner))
    # A mistyped key also shows up as a missing one, so it goes first.
    keys = sorted(by_key, key=lambda key: by_key[key][0][0]["type"] != "extra_forbidden")
    return "\n".join(_sentence(key, [problem for problem, _ in by_key[key]], by_key[key][0][1], root) for key in keys)


def _sentence(key: str, problems: list[ErrorDetails], owner: type[BaseModel], root: type[BaseModel]) -> str:
    first = problems[0]
    context = first.get("ctx", {})
    name = key.rpartition(".")[2]
    if first["type"] == "extra_forbidden":
        elsewhere = [path for path in _keys(root) if path.endswith(f".{name}") and path != key]
        hint = f"Did you mean '{elsewhere[0]}'?" if elsewhere else suggest(name, owner.model_fields)
        return f"Unknown key '{key}'. {hint}"
    if first["type"] == "missing" and len(problems) == 1:
        return f"'{key}' is missing."
    if first["type"] in ("union_tag_invalid", "union_tag_not_found"):
        kinds = [_kind(model) for model in _models(owner.model_fields[name].annotation)]
        return f"'{key}.kind' must be one of {', '.join(map(str, kinds))}."
    if first["type"] == "value_error":
        return f"In {repr(key) if key else 'the Spec'}, {context['error']}."
    if first["type"] in ("model_type", "model_attributes_type"):
        return f"'{key}' must hold keys and values, not {reprlib.repr(first['input'])}."
    wishes = dict.fromkeys(
        problem["msg"].removeprefix("Input should be ").replace("valid tuple", "list") for problem in problems
    )
    return f"'{key}' is {reprlib.repr(first['input'])}, but should be {', or '.join(wishes)}."


def _locate(problem: ErrorDetails, root: type[BaseModel]) -> tuple[str, type[BaseModel]]:
    """The dotted key, without the names that pydantic gives to a union's members, and the class that has it."""
    path, owner, candidates = [], root, [root]
    for part in problem["loc"]:
        if len(candidates) > 1:
            candidates = [model for model in candidates if _kind(model) == part]
        elif candidates:
            owner = candidates[0]
            path.append(str(part))
            field = owner.model_fields.get(str(part))
            candidates = _models(field.annotation) if field else []
    return ".".join(path), owner


def _kind(model: type[BaseModel]) -> str:
    return model.model_fields["kind"].default


def _models(annotation: Any) -> list[type[BaseModel]]:
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for member in get_args(annotation) for model in _models(member)]


def _keys(root: type[BaseModel]) -> Iterator[str]:
    for stage, field in root.model_fields.items():
        for model in _models(field.annotation):
            yield from (f"{stage}.{name}" for name in model.model_fields)
