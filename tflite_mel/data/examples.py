"""From a source to examples. Every way of running a pipeline shares this code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from tflite_mel.audio import records, samples
from tflite_mel.audio.loading import mono_blocks
from tflite_mel.data.sources import RESERVED, Source
from tflite_mel.data.storage import LocalStorage
from tflite_mel.errors import MelError
from tflite_mel.files.access import is_record_file
from tflite_mel.files.tfrecord import read_examples


@dataclass(frozen=True)
class Item:
    """One recording of a corpus."""

    id: str
    columns: dict[str, str]
    #: Gives the audio at a sample rate, or raises a MelError that names this item.
    load: Callable[[int], np.ndarray]


def items_of(source: Source, storage: LocalStorage, audio_key: str | None) -> Iterator[Item]:
    """An audio file's one recording, or each of a TFRecord file's."""
    if not is_record_file(source.path):

        def load(sample_rate: int) -> np.ndarray:
            with _readable(source), storage.open(source.path) as file:
                return samples.joined(mono_blocks(file, source.id, sample_rate))

        yield Item(source.id, source.columns, load)
        return
    with _readable(source), storage.open(source.path) as file:
        for number, example in enumerate(read_examples(file, source.id)):
            name = f"{source.id}#{number}"
            key = records.audio_key(example, name, audio_key)
            columns = {k: records.as_text(value) for k, value in example.features.feature.items() if k != key}
            carried = {f"source_{k}" if k in RESERVED else k: text for k, text in columns.items() if text is not None}
            yield Item(name, {**source.columns, **carried}, _record_loader(example, name, key))


def _record_loader(example: object, name: str, key: str) -> Callable[[int], np.ndarray]:
    return lambda sample_rate: samples.joined(records.record_blocks(example, name, sample_rate, key))


@contextmanager
def _readable(source: Source) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MelError(f"Cannot read {source.id}: {error.strerror or error}.") from None
