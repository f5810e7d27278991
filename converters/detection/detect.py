"""Finds timed events in recordings."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from tflite_mel.audio.folders import audio_files
from tflite_mel.audio.samples import as_mono
from tflite_mel.errors import warn
from tflite_mel.files.access import PathLike, write_bytes
from tflite_mel.files.endings import EVENT_ENDINGS, check_ending
from tflite_mel.runtime.model import ModelSource
from tflite_mel.runtime.sessions import Runtime

from . import tables
from .listener import Labels, Listener, check_seconds, given_labels
from .models import open_scorer
from .probabilities import Activation
from .recordings import Recording, Source, work_through
from .tables import Detection, Format


class Detections(list[Detection]):
    """The list of events that `detect` returns, by recording and then by time."""

    #: The length of each recording that was heard, in seconds, by its name.
    seconds: dict[str, float]
    #: Why each of the other recordings could not be read, by its name.
    skipped: dict[str, str]
    #: The rate at which the model heard them, in Hz.
    sample_rate: int

    def __init__(
        self, events: Iterable[Detection], seconds: dict[str, float], skipped: dict[str, str], sample_rate: int
    ) -> None:
        super().__init__(events)
        self.seconds, self.skipped, self.sample_rate = seconds, skipped, sample_rate

    def by_file(self) -> "dict[str, Detections]":
        """Returns the events of each recording that was heard, by its name."""
        each = {file: Detections([], {file: length}, {}, self.sample_rate) for file, length in self.seconds.items()}
        for event in self:
            each[event.file].append(event)
        return each

    def text(self, format: Format = "csv") -> str:
        """Returns the events as "csv", as a "raven" selection table, or as one recording's "audacity" labels."""
        return tables.table(self, self.seconds, self.sample_rate, format)

    def save(self, path: PathLike, format: Format = "csv") -> None:
        """Writes `text(format)` to a file, whole or not at all."""
        content = self.text(format).encode()
        check_ending(path, f"events in the {format} format", EVENT_ENDINGS[format])
        write_bytes(path, content)


def detect(
    model: ModelSource,
    audio: PathLike | Sequence[PathLike] | ArrayLike,
    *,
    threshold: float | None = None,
    smooth: int | None = None,
    step: float | None = None,
    window: float | None = None,
    labels: Labels | None = None,
    activation: Activation | None = None,
    sample_rate: int | None = None,
    workers: int | None = None,
    runtime: Runtime | None = None,
) -> Detections:
    """Finds when each label is heard, with any .tflite file that goes from audio to scores.

    `audio` is a file, a folder, a list of those, or mono samples at the model's rate. A file that cannot be read is
    skipped, with a warning. An event lasts while the mean of `smooth` rows of scores reaches `threshold`, which is 0.5
    by default. If neither is given, a model with a detector reports its own events.

    Windows start every `step` seconds, and by default overlap by half. `window` is their length, for a model that takes
    any. `labels`, a list or a file of lines, and `sample_rate` supply what the model does not say. A model that gives
    logits needs an `activation`. `workers` is the number of threads, by default one for each core.
    With `runtime="c"`, a model from `join` runs as its standalone C.

    >>> for file, start, end, label, score in detect("keywords.tflite", "recordings"):
    ...     print(file, start, label)
    """
    check_seconds(step=step, window=window)
    sources, names = _sources(audio), given_labels(labels)
    scorer = open_scorer(
        model, sample_rate=sample_rate, window=window, classes=len(names) if names else None, runtime=runtime
    )
    listener = Listener(scorer.with_step(step), labels=names, activation=activation, threshold=threshold, smooth=smooth)
    if not names and not scorer.labels:
        warn(f"{scorer.name} has no labels, so its classes go by their numbers, from 0. Name them with --labels FILE.")

    def events_in(recording: Recording) -> tuple[str, float, list[Detection]]:
        heard = listener.hear(recording)
        spans = sorted(heard.events, key=lambda span: (span.start, -span.score, span.place))
        events = [Detection(recording.name, x.start, x.end, listener.labels[x.place], x.score) for x in spans]
        return recording.name, heard.seconds, events

    results, skipped = work_through(sources, events_in, workers)
    for reason in skipped.values():
        warn(f"Skipped a recording. {reason}")
    events = (event for *_, found in results.values() for event in found)
    return Detections(events, {name: seconds for name, seconds, _ in results.values()}, skipped, scorer.rate)


def _sources(audio: PathLike | Sequence[PathLike] | ArrayLike) -> Sequence[Source]:
    paths: Sequence[Any] = audio if isinstance(audio, list | tuple) else [audio]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return audio_files(paths)
    return [as_mono(audio)]  # type: ignore[arg-type]
