"""Audio in TFRecords of tf.train.Example."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from tflite_mel.errors import MelError

_USUAL_KEYS = ("audio", "waveform", "wav", "samples", "audio_bytes", "wav_data")
_FILE_SIGNATURES = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04")


def read_examples(path: str) -> Iterator[tf.train.Example]:
    options = "GZIP" if path.lower().endswith(".gz") else ""
    try:
        # Unlike TFRecordDataset, this reader works in graph mode too, and starts no threads.
        for record in tf.compat.v1.io.tf_record_iterator(path, options):
            yield tf.train.Example.FromString(record)
    except (tf.errors.OpError, DecodeError):
        raise MelError(f"{path} is missing, damaged, or not a TFRecord file of tf.train.Example.") from None


def audio_key(example: tf.train.Example, name: str, key: str | None = None) -> str:
    present = sorted(example.features.feature)
    for candidate in [key] if key else _USUAL_KEYS if len(present) != 1 else present:
        if candidate in present:
            return candidate
    raise MelError(f"{name} has the keys {present}. Its audio must be under '{key or _USUAL_KEYS[0]}'.")


def record_audio(example: tf.train.Example, name: str, key: str | None = None) -> bytes | np.ndarray:
    """The bytes of an audio file, or float32 samples from a float list or from raw bytes."""
    key = audio_key(example, name, key)
    feature = example.features.feature[key]
    if feature.HasField("float_list"):
        return np.array(feature.float_list.value, np.float32)
    data = feature.bytes_list.value[0] if len(feature.bytes_list.value) == 1 else None
    if data is not None and data[:4] in _FILE_SIGNATURES:
        return data
    if data is None or len(data) % 4:
        raise MelError(f"In {name}, '{key}' must hold an audio file's bytes, raw float32 bytes or a float list.")
    return np.frombuffer(data, "<f4")


def as_text(feature: tf.train.Feature) -> str | None:
    """A feature's values with spaces between, or None if they are bytes that are not text."""
    kind = feature.WhichOneof("kind")
    values = getattr(feature, kind).value if kind else []
    try:
        return " ".join(value.decode() if isinstance(value, bytes) else str(value) for value in values)
    except UnicodeDecodeError:
        return None
