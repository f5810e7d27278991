"""What a function returns: the items of its tuples and dicts, and how the real ones line up with a Spec's."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from tflite_mel.ir.results import MAX_NESTING, Place, Result, is_constant
from tflite_mel.language.stage_list import StageList


class OtherForm(ValueError):
    """The function's results are not those that the Spec has. The message ends a sentence that says how."""


def items_of(value: Any) -> tuple[str, list[tuple[Any, Any]]]:
    """Returns the kind of a container and its items under their keys. Anything else has no items."""
    if isinstance(value, Mapping):
        return "dict", [(key.item() if isinstance(key, np.generic) else key, item) for key, item in value.items()]
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return "namedtuple", list(zip(value._fields, value, strict=True))
    if isinstance(value, list | tuple):
        return "list" if isinstance(value, list) else "tuple", list(enumerate(value))
    if isinstance(value, complex) or getattr(getattr(value, "dtype", None), "kind", "") == "c":
        return "complex", [("real", value.real), ("imag", value.imag)]
    return "", []


def leaves(value: Any, is_leaf: Callable[[Place, Any], bool], place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Yields all that lies in the containers, with its place. A container for which `is_leaf` holds stays whole."""
    kind, items = items_of(value)
    if not items or len(place) == MAX_NESTING or is_leaf(place, value):
        yield place, value
        return
    for key, item in items:
        yield from leaves(item, is_leaf, (*place, (kind, key)))


def main_item(result: Any) -> Any:
    """Returns the item with the most axes of a tuple such as `frequencies, times, spectrogram`, or else all of it."""
    axes = [getattr(item, "ndim", 0) for item in result] if isinstance(result, tuple) else []
    return result[axes.index(max(axes))] if axes and axes.count(max(axes)) == 1 else result


def check_not_empty(value: Any) -> None:
    """Raises a ValueError if a function has given up on its clip, by returning None or no number at all."""
    if not any(array.size for array in _numbers_in(value)):
        raise ValueError("it returned None" if value is None else "it returned no numbers")


class Returned:
    """A copy of what the real function gave for one clip."""

    def __init__(self, value: Any) -> None:
        self._value = _copied(value)
        check_not_empty(self._value)

    @property
    def features(self) -> np.ndarray:
        """The one array of features, as float64 unless it is float16."""
        return _as_features(main_item(self._value))

    @property
    def numbers(self) -> list[np.ndarray]:
        """All the numbers and arrays."""
        return _numbers_in(self._value)

    @property
    def numbers_left_out(self) -> list[np.ndarray]:
        """The numbers and arrays beside the `features`."""
        main = main_item(self._value)
        return [] if main is self._value else _numbers_in(tuple(item for item in self._value if item is not main))

    def is_like(self, other: "Returned", rtol: float = 0.0) -> bool:
        """Returns whether both hold the same numbers."""
        own, others = self.numbers, other.numbers
        return [x.shape for x in own] == [x.shape for x in others] and all(
            np.allclose(a, b, rtol=rtol, atol=0, equal_nan=True) for a, b in zip(own, others, strict=True)
        )

    def for_each_part(self, spec: StageList) -> dict[str, np.ndarray]:
        """Returns the array that each of the Spec's parts should give, or raises an OtherForm."""
        try:
            return self._by_label(spec) if spec.results else {"": self.features}
        except OtherForm:
            raise
        except (TypeError, ValueError):
            raise OtherForm("in form") from None

    def has_shapes_of(self, spec: StageList, samples: int) -> bool:
        """Returns whether each array has the shape that the Spec gives for a clip of this length."""
        try:
            return all(x.shape == spec.parts[label].shape(samples) for label, x in self.for_each_part(spec).items())
        except OtherForm:
            return False

    def _by_label(self, spec: StageList) -> dict[str, np.ndarray]:
        places = {result.place for result in spec.results}
        found = dict(leaves(self._value, lambda place, _: place in places))
        if found.keys() != places:
            raise OtherForm("in the results that there are")
        arrays, vectors = {}, dict[str, dict[int, np.ndarray]]()
        for result in spec.results:
            value = found[result.place] if result.length_of is None else np.shape(found[result.place])[result.length_of]
            if not result.label:
                if not is_constant(value) or Result.constant(result.place, value).value != result.value:
                    raise OtherForm(f"in a result that was taken for the constant {result.value!r:.40}")
            elif result.index is None:
                arrays[result.label] = _as_features(value)
            # librosa gives a tempo as an array of one, or as a number where it finds no onset.
            elif (array := _as_features(value)).shape == result.shape or array.size == len(result.span) == 1:
                vectors.setdefault(result.label, {})[result.span.start] = array.ravel()
            else:
                raise OtherForm(f"in shape: {array.shape} against {result.shape}")
        return arrays | {label: np.hstack([own[n] for n in sorted(own)]) for label, own in vectors.items()}


def _copied(value: Any) -> Any:
    """Returns the value with NumPy arrays of its own, since a function may use its arrays again."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.Series) and value.index.inferred_type == "string":
        value = value.to_dict()
    kind, items = items_of(value)
    kind, items = ("", []) if kind == "complex" else (kind, items)
    copies = {key: _copied(item) for key, item in items}
    if kind == "namedtuple":
        return type(value)(**copies)
    if kind:
        return copies if kind == "dict" else (list if kind == "list" else tuple)(copies.values())
    return np.asarray(value).copy() if hasattr(value, "__array__") else value


def _as_features(value: Any) -> np.ndarray:
    array = np.asarray(value)
    return array if array.dtype == np.float16 else array.astype(np.float64)


def _numbers_in(value: Any) -> list[np.ndarray]:
    arrays = (np.asarray(leaf) for _, leaf in leaves(value, lambda *_: False))
    return [array for array in arrays if array.dtype.kind in "biuf"]
