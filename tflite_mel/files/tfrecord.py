"""TFRecord files of tf.train.Example, without TensorFlow, which takes seconds to load."""

import gzip
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import google_crc32c
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from tflite_mel.errors import MelError

_Field = descriptor_pb2.FieldDescriptorProto
_HEADER = struct.Struct("<QI")
#: The most that protobuf parses.
_MAX_RECORD_BYTES = 2**31


def _example_class() -> Any:
    """Returns a message class with tf.train.Example's fields.

    It has a pool of its own, so that it cannot clash with TensorFlow's.
    """
    schema = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    feature = schema.message_type.add(name="Feature", oneof_decl=[{"name": "kind"}])
    for number, kind in enumerate(("bytes", "float", "int64"), 1):
        values = schema.message_type.add(name=f"{kind.title()}List")
        values.field.add(name="value", number=1, label=_Field.LABEL_REPEATED, type=f"TYPE_{kind.upper()}")
        feature.field.add(name=f"{kind}_list", number=number, type_name=values.name, oneof_index=0)
    features = schema.message_type.add(name="Features")
    entry = features.nested_type.add(name="FeatureEntry", options={"map_entry": True})
    entry.field.add(name="key", number=1, type=_Field.TYPE_STRING)
    entry.field.add(name="value", number=2, type_name=feature.name)
    features.field.add(name="feature", number=1, label=_Field.LABEL_REPEATED, type_name=entry.name)
    schema.message_type.add(name="Example").field.add(name="features", number=1, type_name=features.name)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


Example = _example_class()


def _checksum(data: bytes) -> int:
    crc = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def as_record(example: Any) -> bytes:
    """Returns the example as a file holds it, between its length and its checksum."""
    data = example.SerializeToString(deterministic=True)
    return _HEADER.pack(len(data), _checksum(struct.pack("<Q", len(data)))) + data + struct.pack("<I", _checksum(data))


def read_examples(file: BinaryIO, name: str) -> Iterator[Any]:
    """Yields each example once its checksum is found right. A `name` that ends in .gz is a compressed file."""
    source = gzip.open(file) if name.lower().endswith(".gz") else file  # noqa: SIM115
    try:
        while header := source.read(_HEADER.size):
            size, checksum = _HEADER.unpack(header)
            if checksum != _checksum(header[:8]) or size > _MAX_RECORD_BYTES:
                raise ValueError("the length is damaged")
            data = source.read(size)
            if struct.unpack("<I", source.read(4)) != (_checksum(data),):
                raise ValueError("the data is damaged")
            yield Example.FromString(data)
    except (struct.error, ValueError, DecodeError, EOFError, zlib.error, gzip.BadGzipFile):
        raise MelError(f"{name} is cut off, damaged, or not a TFRecord file of tf.train.Example.") from None


def starts(path: Path) -> Iterator[int]:
    """Yields where each record starts, from the lengths alone.

    It stops at a record that is cut off, or whose length is damaged.
    """
    start, end = 0, path.stat().st_size
    with path.open("rb") as file:
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            size, checksum = _HEADER.unpack(header)
            following = start + _HEADER.size + size + 4
            if checksum != _checksum(header[:8]) or following > end:
                return
            yield start
            start = file.seek(following)


def count_examples(file: BinaryIO, name: str) -> int | None:
    """Returns the number of examples in the file, or None if it is damaged."""
    try:
        return sum(1 for _ in read_examples(file, name))
    except MelError:
        return None
