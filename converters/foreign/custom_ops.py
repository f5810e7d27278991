"""Custom ops, and TensorFlow's own that a converter left in as Flex ops, read as if they were builtin ones."""

import re
import struct
from types import SimpleNamespace
from typing import Any

from flatbuffers import flexbuffers
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

_BUILTIN_NAMES = {
    "ADD_V2": "ADD",
    "GATHER_V2": "GATHER",
    "IDENTITY": "DEQUANTIZE",
    "MAX": "REDUCE_MAX",
    "MIN": "REDUCE_MIN",
    "PAD_V2": "PADV2",
    "REAL_DIV": "DIV",
    "RFFT2_D": "RFFT2D",
}
# Field numbers in TensorFlow's NodeDef and AttrValue.
_ATTRIBUTE, _WHOLE, _FLOAT, _BOOLEAN = 5, 3, 4, 5


def as_builtin(name: str) -> str:
    """Spells a custom op's name as a builtin's, so that `FlexComplexAbs` becomes `COMPLEX_ABS`."""
    spelled = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name.removeprefix("Flex")).upper()
    return _BUILTIN_NAMES.get(spelled, spelled)


def options_of(name: str, stored: Any) -> SimpleNamespace:
    """Returns a custom op's options, named as in TFLite's schema, so that `window_size` becomes `windowSize`."""
    root = flexbuffers.GetRoot(bytes(stored)) if stored is not None and len(stored) else None
    if root is None:
        return SimpleNamespace()
    values = _attributes(bytes(root.AsVector[1].AsStringBytes)) if name.startswith("Flex") else root.Value
    return SimpleNamespace(**{re.sub("_(.)", lambda found: found[1].upper(), key): x for key, x in values.items()})


def mfcc_settings(options: Any) -> tuple[float, float, int, int]:
    """Returns an Mfcc op's highest and lowest frequencies, its number of bands and its number of coefficients."""
    return (
        getattr(options, "upperFrequencyLimit", 4000),
        getattr(options, "lowerFrequencyLimit", 20),
        getattr(options, "filterbankChannelCount", 40),
        getattr(options, "dctCoefficientCount", 13),
    )


def _attributes(node: bytes) -> dict[str, Any]:
    """Returns the numbers among a NodeDef's attributes.

    Its schema would need TensorFlow, so the fields are read by number.
    """
    found = {}
    for entry in (dict(_fields(data)) for number, data in _fields(node) if number == _ATTRIBUTE):
        for kind, value in _fields(entry[2]):
            if kind in (_WHOLE, _BOOLEAN):
                found[entry[1].decode()] = value - (value >> 63 << 64)
            elif kind == _FLOAT:
                [found[entry[1].decode()]] = struct.unpack("<f", struct.pack("<I", value))
    return found


def _fields(message: bytes) -> list[tuple[int, Any]]:
    return [(field.field_number, field.data) for field in UnknownFieldSet(Empty.FromString(message))]
