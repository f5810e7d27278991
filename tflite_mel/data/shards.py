"""Writes one shard: a TFRecord file for each split, and then a receipt that marks it as done."""

import functools
import hashlib
import io
import json
import os
import tempfile
import warnings
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tensorflow as tf

from tflite_mel import Extractor
from tflite_mel.data import statistics
from tflite_mel.data.examples import Item, items_of, real_steps
from tflite_mel.data.sources import Shard, Splitter
from tflite_mel.data.storage import LocalStorage
from tflite_mel.errors import MelError, MelWarning
from tflite_mel.spec import Spec, geometry


@dataclass(frozen=True)
class Job:
    model: bytes
    output: str
    splitter: Splitter
    audio_key: str | None
    storage: LocalStorage

    def receipt_path(self, shard: Shard) -> str:
        return f"{self.output}/receipts/{shard.number:05d}.json"

    def read_json(self, path: str) -> Any:
        try:
            with self.storage.open(path) as file:
                return json.loads(file.read())
        except ValueError:
            raise MelError(f"{path} is damaged. Delete it, and run the pipeline again.") from None

    def write_json(self, path: str, data: Any, indent: int | None = None) -> None:
        self.storage.put(io.BytesIO(json.dumps(data, indent=indent).encode()), path)


@dataclass
class _Receipt:
    records: Counter[str] = field(default_factory=Counter)
    columns: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)
    speakers: statistics.BySpeaker = field(default_factory=statistics.BySpeaker)


def file_name(split: str, shard: int) -> str:
    return f"{split}-{shard:05d}.tfrecord"


@functools.lru_cache(1)
def _front_end(model: bytes) -> tuple[Extractor, Spec]:
    extractor = Extractor(model)
    return extractor, extractor.spec


def write_shard(shard: Shard, job: Job) -> int:
    """Doing it twice writes the same files, so a killed run or a retry can neither lose nor repeat a record."""
    receipt = _Receipt()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", MelWarning)
        with ExitStack() as stack:
            writer = functools.cache(lambda split: stack.enter_context(tf.io.TFRecordWriter(str(Path(folder, split)))))
            for source in shard.sources:
                try:
                    for item in items_of(source, job.storage, job.audio_key):
                        if record := _record(item, job, receipt):
                            writer(record[0]).write(record[1])
                except MelError as error:
                    receipt.failures[source.id] = str(error)
        for split in receipt.records:
            with Path(folder, split).open("rb") as file:
                job.storage.put(file, f"{job.output}/{file_name(split, shard.number)}")
    speakers = {speaker: found.to_json() for speaker, found in receipt.speakers.totals().items()}
    extras = {"columns": sorted(receipt.columns), "speakers": speakers, "warnings": [str(w.message) for w in caught]}
    job.write_json(job.receipt_path(shard), {**vars(receipt), **extras, "sizes": shard.sizes})
    return len(shard.sources)


def _record(item: Item, job: Job, receipt: _Receipt) -> tuple[str, bytes] | None:
    """The item's split and its serialized example. A bad item goes on the receipt instead."""
    extractor, spec = _front_end(job.model)
    try:
        split, audio = job.splitter(item.id, item.columns), item.load(spec.sample_rate)
        features = extractor(audio)
    except MelError as error:
        receipt.failures[item.id] = str(error)
        return None
    frames, data = real_steps(spec, len(audio), features), features.astype("<f4").tobytes()
    receipt.records[split] += 1
    receipt.columns.update(item.columns)
    if split == "train":
        table = geometry.as_table(features[(slice(None),) * geometry.time_axis(spec) + (slice(frames),)], spec)
        receipt.speakers.add_frames(item.columns.get("speaker", ""), table)

    example = tf.train.Example()
    fields = example.features.feature
    for name, text in {**item.columns, "id": item.id, "sha256": hashlib.sha256(data).hexdigest()}.items():
        fields[name].bytes_list.value.append(os.fsencode(text))
    fields["features"].bytes_list.value.append(data)
    fields["shape"].int64_list.value.extend(features.shape)
    fields["frames"].int64_list.value.append(frames)
    return split, example.SerializeToString(deterministic=True)
