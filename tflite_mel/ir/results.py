"""The results of a function that returns more than one array: where each lies, and how they are put together again."""

import re
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tflite_mel.errors import MelError

MAX_RESULTS = 1024
MAX_NESTING = 8
_MOST_VALUES = 2**20
_CONTAINERS = {"dict": (str, int), "namedtuple": (str,), "tuple": (int,), "list": (int,), "complex": (str,)}
_TYPES = ("float32", "float64", "int64", "bool")
#: The names of a model's input, and of an ONNX model's inner tensors.
_TAKEN = re.compile(r"waveform|t\d+")

#: A container's kind, and the key or the index of one of its items.
Place = tuple[tuple[str, str | int], ...]


@dataclass(frozen=True)
class Result:
    """One array, number or constant in what a function returns."""

    #: The way to it through the containers, from the outermost. It is empty for a number that is returned alone.
    place: Place = ()
    #: The label of the `keep` stage that holds it. A constant has none.
    label: str | None = None
    #: For one number, its index in that stage's vector. For a part of the vector, its start and its stop.
    index: int | tuple[int, int] | None = None
    #: The type in which it is given back. None leaves a constant as it is.
    dtype: str | None = "float32"
    value: Any = field(default=None, hash=False)
    #: If it is given, this is no result of its own. It is the real length of that axis of the array at its `place`.
    length_of: int | None = None

    @property
    def span(self) -> range:
        """Its indices in the stage's vector. There are none if it is all that the stage holds."""
        return range(self.index, self.index + 1) if isinstance(self.index, int) else range(*self.index or (0,))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a result that has an `index`."""
        return () if isinstance(self.index, int) else (len(self.span),)

    @classmethod
    def constant(cls, place: Place, value: Any) -> "Result":
        """Returns the result for a number, an array, a text, None or an empty container."""
        array = np.asarray(value)
        if array.dtype.kind not in "biuf" or (not array.size and not isinstance(value, np.ndarray)):
            return cls(place, dtype=None, value=array.tolist())
        # JSON has no NaN and no infinity, so those are written as text.
        plain = np.where(np.isfinite(array), array.astype(object), array.astype(str).astype(object))
        return cls(place, dtype="float64" if array.dtype == np.float64 else type_for(array.dtype), value=plain.tolist())

    @classmethod
    def from_dict(cls, keys: Any) -> "Result":
        """Reads an item of a Spec's `results`. It raises a ValueError that says what is wrong."""
        if not isinstance(keys, Mapping) or keys.keys() - {"at", "in", "label", "index", "type", "value", "length_of"}:
            raise ValueError("its keys can be at, in, label, index, type, value and length_of")
        at, label, index, dtype = keys.get("at", []), keys.get("label"), keys.get("index"), keys.get("type")
        if not isinstance(at, list | tuple) or len(at) > MAX_NESTING:
            raise ValueError(f"'at' must list up to {MAX_NESTING} keys or indices")
        kinds = keys.get("in", _usual_containers(at))
        if not isinstance(kinds, list | tuple) or len(kinds) != len(at):
            raise ValueError("'in' must name a container for each item of 'at'")
        if any(type(key) not in _CONTAINERS.get(str(kind), ()) for kind, key in zip(kinds, at, strict=True)):
            raise ValueError(f"'at' takes texts and whole numbers, which must suit 'in': {', '.join(_CONTAINERS)}")
        if dtype not in (None, *_TYPES):
            raise ValueError(f"'type' must be one of {', '.join(_TYPES)}")
        index = tuple(index) if isinstance(index, list) else index
        bounds = index if isinstance(index, tuple) else (0, 1) if index is None else (index, _MOST_VALUES)
        if [type(bound) for bound in bounds] != [int, int] or not 0 <= bounds[0] < bounds[1] <= _MOST_VALUES:
            raise ValueError("'index' must be a whole number from 0, or a start and a later stop")
        if isinstance(label, str) == ("value" in keys):
            raise ValueError("it needs either a 'label' or a 'value'")
        place = tuple(zip(kinds, at, strict=True))
        if (axis := keys.get("length_of")) is not None and (type(axis), type(index), dtype) != (int, int, "int64"):
            raise ValueError("'length_of' must be an axis, in an item that has one 'index' and the type int64")
        if isinstance(label, str):
            return cls(place, label, index, dtype or "float32", length_of=axis)
        try:
            value = np.array(keys["value"], dtype) if dtype else keys["value"]
        except (TypeError, OverflowError):
            raise ValueError(f"'value' is not of the type {dtype}") from None
        if not is_constant(value):
            raise ValueError("'value' must be a number, an array, a text or null")
        return cls.constant(place, value)

    def to_dict(self) -> dict[str, Any]:
        """Returns the result as an item of a Spec's `results`, without the defaults."""
        kinds, at = [kind for kind, _ in self.place], [key for _, key in self.place]
        keys: dict[str, Any] = {"in": None if kinds == _usual_containers(at) else kinds, "label": self.label}
        keys["index"] = list(self.index) if isinstance(self.index, tuple) else self.index
        keys["type"] = None if self.label and self.dtype == "float32" else self.dtype
        given = {key: value for key, value in (keys | {"length_of": self.length_of}).items() if value is not None}
        return {"at": at, **given, **({} if self.label else {"value": self.value})}

    def typed(self, values: np.ndarray | None = None) -> Any:
        """Returns a model's float32 values, or the constant, in the result's own type. One number is Python's own."""
        if values is None and not self.dtype:
            return np.array(self.value).tolist()
        if values is not None and self.dtype in ("int64", "bool"):
            values = np.rint(values)
        array = np.array(self.value if values is None else values, self.dtype)
        return array if array.ndim else array.item()


def is_constant(value: Any) -> bool:
    """Returns whether a Spec can store the value as a result."""
    try:
        return value is None or (isinstance(value, dict) and not value) or np.asarray(value).dtype.kind in "biufU"
    except (TypeError, ValueError):
        return False


def type_for(dtype: np.dtype) -> str:
    """Returns the type in which a model gives back an array of this type."""
    return {"b": "bool", "i": "int64", "u": "int64"}.get(dtype.kind, "float32")


def _usual_containers(at: Sequence[Any]) -> list[str]:
    return ["dict" if isinstance(key, str) else "tuple" for key in at]


def read_results(items: Any) -> tuple[Result, ...]:
    """Reads the `results` of a Spec, and checks that they fit together."""
    if not isinstance(items, list | tuple) or len(items) > MAX_RESULTS:
        raise MelError(f"'results' must be a list of up to {MAX_RESULTS:,} items, as in [{{at: [mel], label: mel}}].")
    results = []
    for number, item in enumerate(items, 1):
        try:
            results.append(item if isinstance(item, Result) else Result.from_dict(item))
        except ValueError as error:
            raise MelError(f"In item {number} of 'results', {error}.") from None
    if results and not any(result.label for result in results):
        raise MelError("'results' has only constants. Give one of them the 'label' of a 'keep' stage.")
    try:
        if results:
            assembled([(result.place, None) for result in results if result.length_of is None])
    except ValueError:
        raise MelError(
            "The places in 'results' do not fit together. Give each its own 'at', and count a tuple's items from 0."
        ) from None
    arrays = {result.place for result in results if result.label and result.index is None}
    if any(result.length_of is not None and result.place not in arrays for result in results):
        raise MelError("In 'results', an item with 'length_of' needs the 'at' of an array.")
    return tuple(results)


def named(results: Iterable[Result]) -> dict[str, Result]:
    """Returns the results under names that differ, and that can be those of tensors and of files in an archive."""
    found: dict[str, Result] = {}
    for result in results:
        keys = [str(key) for _, key in result.place] or ["features"]
        keys[0] = f"output_{keys[0]}" if result.place and result.place[0][0] in ("tuple", "list") else keys[0]
        name = "".join(x if x.isprintable() and x not in "/\\:" else "_" for x in ".".join(keys))[:200]
        name += "" if result.length_of is None else "_length"
        while not name or name in found or _TAKEN.fullmatch(name):
            name += "_"
        found[name] = result
    return found


def as_returned(results: Sequence[Result], outputs: Iterable[np.ndarray]) -> Any:
    """Puts a model's outputs and the constants in the containers of its function, and cuts padded arrays.

    If the outputs have an axis for clips, an array that is cut becomes a list.
    """
    waiting = iter(outputs)
    typed = [(result, result.typed(next(waiting) if result.label else None)) for result in results]
    values = {result.place: value for result, value in typed if result.length_of is None}
    for result, length in typed:
        if (axis := result.length_of) is not None:
            x = values[result.place]
            cut = [
                own.take(range(count), axis)
                for own, count in zip(x if np.ndim(length) else [x], np.ravel(length), strict=True)
            ]
            values[result.place] = cut if np.ndim(length) else cut[0]
    return assembled(list(values.items()))


def assembled(values: Sequence[tuple[Place, Any]]) -> Any:
    """Returns the values in their containers. It raises a ValueError if the places do not fit together."""
    if len(values) == 1 and not values[0][0]:
        return values[0][1]
    [kind] = {place[0][0] if place else "" for place, _ in values}
    groups: dict[Any, list[tuple[Place, Any]]] = {}
    for ((_, key), *rest), value in values:
        groups.setdefault(key, []).append((tuple(rest), value))
    items = {key: assembled(group) for key, group in groups.items()}
    if kind == "dict":
        return items
    if kind == "complex":
        if list(items) != ["real", "imag"]:
            raise ValueError("a part is missing")
        return None if items["real"] is None else items["real"] + 1j * items["imag"]
    if kind == "namedtuple":
        return namedtuple("Results", items)(*items.values())
    if list(items) != list(range(len(items))):
        raise ValueError("an item is missing")
    return tuple(items.values()) if kind == "tuple" else list(items.values())


def only_one_result(results: Iterable[Result], use: str) -> MelError:
    """Returns the error for a use that takes one array of features."""
    names = [name for name, result in named(results).items() if result.label]
    listed = ", ".join(names[:6]) + f" and {len(names) - 6} more" * (len(names) > 6)
    return MelError(
        f"{use} takes one array of features, and this front end has named results: {listed}. Convert one of them, as "
        f"with --set results={names[0]} (in Python, spec.replace({{'results': {names[0]!r}}})). Or join them into one "
        "array in the function."
    )
