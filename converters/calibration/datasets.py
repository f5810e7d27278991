"""A representative dataset, in any of the forms that people have one, as a stream of recordings."""

import glob
import importlib
import os
import sys
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from tflite_mel.audio import samples
from tflite_mel.audio.folders import files_in, is_audio, walk
from tflite_mel.audio.loader import read_blocks
from tflite_mel.audio.records import record_blocks
from tflite_mel.errors import MelError
from tflite_mel.files.access import is_record_file, reading
from tflite_mel.files.tfrecord import read_examples

_SIGNATURE, _INPUT = "serving_default", "waveform"
_NUMPY_SUFFIXES = (".npy", ".npz")
_BLOCK = 1 << 18
#: A row shorter than this is taken for the channels of one sample, not for a clip.
_SHORTEST_ROW = 9


@dataclass(frozen=True)
class Recording:
    """One of a dataset's, with the name that messages give it."""

    name: str
    #: Mono float32, so that a long recording is never in memory whole.
    blocks: Iterable[np.ndarray]


def recordings(dataset: Any, sample_rate: int, session: Any = None) -> Iterator[Recording]:
    """Goes through the dataset once, so a generator will do."""
    if isinstance(dataset, Mapping) and set(dataset) != {_INPUT}:
        if set(dataset) != {_SIGNATURE}:
            raise MelError(
                f"The dataset is keyed by {list(dataset)}, but the model's only signature is '{_SIGNATURE}'."
            )
        dataset = dataset[_SIGNATURE]
    if isinstance(dataset, str | os.PathLike | Mapping | np.ndarray) or (
        (tf := _tensorflow()) and tf.is_tensor(dataset)
    ):
        dataset = [dataset]
    elif callable(dataset):
        dataset = dataset()
    if tf := _tensorflow():
        dataset = tf.iterable(dataset, session)
    if not isinstance(dataset, Iterable):
        raise MelError(f"A representative dataset must be paths or an iterable of audio, not {type(dataset).__name__}.")
    for number, sample in enumerate(dataset, 1):
        yield from _from_sample(sample, f"Sample {number} of the dataset", sample_rate, session)


def _tensorflow() -> ModuleType | None:
    """Returns TensorFlow if the caller has loaded it. Otherwise no dataset can hold its objects."""
    return importlib.import_module(".tensorflow_forms", __package__) if sys.modules.get("tensorflow") else None


def _from_sample(sample: Any, name: str, sample_rate: int, session: Any) -> Iterator[Recording]:
    if isinstance(sample, tuple) and len(sample) == 2 and isinstance(sample[0], str) and isinstance(sample[1], Mapping):
        if sample[0] != _SIGNATURE:
            raise MelError(f"{name} is for '{sample[0]}', but the model's only signature is '{_SIGNATURE}'.")
        sample = sample[1]
    if isinstance(sample, Mapping):
        if _INPUT not in sample:
            raise MelError(f"{name} has the keys {list(sample)}, but the model's input is '{_INPUT}'.")
        sample = sample[_INPUT]
    elif isinstance(sample, list | tuple) and sample and not isinstance(sample[0], int | float | np.number):
        if len(sample) > 1:
            raise MelError(f"{name} has {len(sample)} parts, but the model has one input. Yield only the audio.")
        sample = sample[0]
    if tf := _tensorflow():
        sample = tf.value_of(sample, session)
    if isinstance(sample, str | bytes | os.PathLike):
        for path in files_at(os.fsdecode(sample)):
            yield from _from_file(path, sample_rate)
    else:
        yield from _from_array(sample, name)


def _from_array(values: Any, name: str) -> Iterator[Recording]:
    array = np.squeeze(values if isinstance(values, np.ndarray) else samples.as_array(values))
    if array.ndim not in (1, 2) or (array.ndim == 2 and array.shape[1] < _SHORTEST_ROW):
        raise MelError(f"{name} has shape {array.shape}. It must be mono audio: [samples] or [clips, samples].")
    for row in np.atleast_2d(array):
        yield Recording(name, (samples.as_array(row[start : start + _BLOCK]) for start in range(0, len(row), _BLOCK)))


def files_at(pattern: str, *, quietly: bool = False) -> list[Path]:
    """Returns the files to calibrate on that a path, a folder or a glob names."""

    def is_wanted(path: Path) -> bool:
        return is_audio(path) or is_record_file(path) or path.suffix.lower() in _NUMPY_SUFFIXES

    def inside(folder: Path) -> Iterable[Path]:
        return filter(is_wanted, walk(folder)) if quietly else files_in(folder, is_wanted)

    matches = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    files = [file for path in map(Path, matches) for file in (inside(path) if path.is_dir() else [path])]
    if not files:
        raise MelError(f"There is no calibration audio at {pattern}. Give a file, a folder or a glob.")
    return list(dict.fromkeys(files))


def _from_file(path: Path, sample_rate: int) -> Iterator[Recording]:
    if path.suffix.lower() in _NUMPY_SUFFIXES:
        try:
            loaded = np.load(path, mmap_mode="r", allow_pickle=False)
            for array in loaded.values() if isinstance(loaded, Mapping) else [loaded]:
                yield from _from_array(array, str(path))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            raise MelError(f"{path} is not a NumPy file of plain numbers. Save arrays with np.save.") from None
    elif is_record_file(path):
        with reading(path) as file:
            for number, example in enumerate(read_examples(file, str(path)), 1):
                name = f"{path}, record {number}"
                yield Recording(name, record_blocks(example, name, sample_rate))
    else:
        yield Recording(str(path), read_blocks(path, sample_rate))
