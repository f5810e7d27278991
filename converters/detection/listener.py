"""From a model's rows of scores to what was heard. Both `detect` and `evaluate` listen through this."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import get_args

import numpy as np

from tflite_mel.errors import MelError, suggest, warn
from tflite_mel.files.access import PathLike
from tflite_mel.files.labels import read_labels

from .probabilities import Activation, activated, are_in_range
from .recordings import Recording
from .scorers import Rows, Scorer, Span

USUAL_THRESHOLD = 0.5
_MOST_SMOOTH, _LONGEST_SECONDS = 10_000, 3600
Labels = PathLike | Sequence[str]


@dataclass(frozen=True)
class Heard:
    """What a model heard in one recording."""

    seconds: float
    events: list[Span]
    #: Each class's highest score, after smoothing.
    peaks: np.ndarray
    #: Each class's mean score, in which a row counts for as much of the recording as it heard.
    means: np.ndarray


class Listener:
    """A Scorer with the user's settings. Without `needs_probabilities`, it takes logits too, and finds no events."""

    def __init__(
        self,
        scorer: Scorer,
        *,
        labels: list[str] | None = None,
        activation: Activation | None = None,
        threshold: float | None = None,
        smooth: int | None = None,
        needs_probabilities: bool = True,
    ) -> None:
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise MelError(f"--threshold must be a probability, from 0 to 1, not {threshold!r}.")
        if smooth is not None and not (isinstance(smooth, Integral) and 1 <= smooth <= _MOST_SMOOTH):
            raise MelError(f"--smooth must be a whole number of rows, from 1 to {_MOST_SMOOTH:,}, not {smooth!r}.")
        self.scorer, self.activation, self.needs_probabilities = scorer, activation, needs_probabilities
        self._check_activation()
        self.labels = labels_of(scorer, labels)
        detector = scorer.detector
        #: Whether the events are those of the detector inside the model.
        self.uses_detector = bool(detector) and threshold is None and smooth is None and activation in (None, "none")
        self.threshold = (detector.threshold if detector else USUAL_THRESHOLD) if threshold is None else threshold
        self.smooth = smooth or (detector.smooth if detector else 1)
        #: The classes that give no event.
        self.ignored = list(detector.ignored) if detector else []

    def hear(self, recording: Recording, others: Sequence["EventFinder"] = ()) -> Heard:
        """Scores all of `recording`. The `others` find events in the same rows, at thresholds of their own."""
        own_events: list[Span] = []
        finder = EventFinder(self.threshold, self.scorer.neighbours, self.ignored)
        finders = [*others, *[finder] * (self.needs_probabilities and not self.uses_detector)]
        peaks, sums, weight = np.full(self.scorer.classes, -np.inf), np.zeros(self.scorer.classes), 0.0
        for rows in smoothed(self._checked(self.scorer.rows(recording, own_events), recording), self.smooth):
            for each in finders:
                each.add(rows)
            lengths = rows.ends - rows.starts
            peaks, sums = np.maximum(peaks, rows.scores.max(0)), sums + lengths @ rows.scores
            weight += lengths.sum()
        return Heard(
            recording.seconds, own_events if self.uses_detector else finder.events, peaks, sums / (weight or 1)
        )

    def _checked(self, parts: Iterable[Rows], recording: Recording) -> Iterator[Rows]:
        for rows in parts:
            scores = activated(rows.scores, self.activation)
            if np.isnan(scores).any():
                warn(f"{self.scorer.name} gives NaN for some of {recording.name}, which counts as a score of 0.")
                scores = np.nan_to_num(scores)
            if self.needs_probabilities and not are_in_range(scores):
                raise self._not_probabilities(f"gives scores from {scores.min():.3g} to {scores.max():.3g}")
            yield rows._replace(scores=np.clip(scores, 0, 1) if self.needs_probabilities else scores)

    def _check_activation(self) -> None:
        scorer, activation = self.scorer, self.activation
        if activation not in (None, *get_args(Activation)):
            raise MelError(f"There is no activation '{activation}'. {suggest(str(activation), get_args(Activation))}")
        if activation in ("sigmoid", "softmax") and scorer.kind == "probabilities":
            raise MelError(f"{scorer.name} ends in a sigmoid or a softmax already. Leave out --activation.")
        if activation == "softmax" and scorer.classes == 1:
            raise MelError(f"{scorer.name} gives one score, whose softmax is always 1. Use --activation sigmoid.")
        if self.needs_probabilities and not activation and scorer.kind == "logits":
            raise self._not_probabilities("does not end in a sigmoid or a softmax")

    def _not_probabilities(self, sign: str) -> MelError:
        return MelError(
            f"{self.scorer.name} {sign}, so its scores seem to be logits and not probabilities. Give --activation "
            "sigmoid if its classes can sound together, as BirdNET's do, or --activation softmax if only one can. "
            "If they are features, the model needs a classifier behind it."
        )


class EventFinder:
    """Merges the neighbouring rows in which a class reaches `threshold` into events."""

    def __init__(self, threshold: float, neighbours: int, ignored: Sequence[int]) -> None:
        self._threshold, self._neighbours, self._ignored = np.float32(threshold), neighbours, list(ignored)
        self.events: list[Span] = []
        #: For each class, the place of its latest event in `events`, and the number of that event's last row.
        self._latest: dict[int, tuple[int, int]] = {}
        self._rows = 0

    def add(self, rows: Rows) -> None:
        """Takes the recording's next rows."""
        passes = rows.scores >= self._threshold
        passes[:, self._ignored] = False
        for row, place in np.argwhere(passes).tolist():
            span = Span(float(rows.starts[row]), float(rows.ends[row]), place, float(rows.scores[row, place]))
            at, last_row = self._latest.get(place, (None, 0))
            if at is not None and self._rows + row - last_row <= self._neighbours:
                self.events[at] = self.events[at]._replace(end=span.end, score=max(self.events[at].score, span.score))
            else:
                at = len(self.events)
                self.events.append(span)
            self._latest[place] = at, self._rows + row
        self._rows += len(passes)


def smoothed(parts: Iterable[Rows], count: int) -> Iterator[Rows]:
    """Replaces each row by the mean of the `count` rows around it, so that events are not late.

    At the recording's ends, that is the mean of those that exist.
    """
    if count == 1:
        yield from parts
        return
    before, after = count // 2, (count - 1) // 2
    held, done = None, 0

    def means(rows: Rows, stop: int) -> Rows:
        sums = np.cumsum(np.pad(rows.scores, [(1, 0), (0, 0)]), 0, dtype=np.float64)
        places = np.arange(done, stop)
        low, high = np.maximum(places - before, 0), np.minimum(places + after + 1, len(rows.scores))
        scores = (sums[high] - sums[low]) / (high - low)[:, None]
        return Rows(rows.starts[places], rows.ends[places], scores.astype(np.float32))

    for rows in parts:
        held = rows if held is None else Rows(*map(np.concatenate, zip(held, rows, strict=True)))
        if (ready := len(held.scores) - after) > done:
            yield means(held, ready)
            done = min(ready, before)
            held = Rows(*(column[ready - done :] for column in held))
    if held is not None and len(held.scores) > done:
        yield means(held, len(held.scores))


def given_labels(labels: Labels | None) -> list[str] | None:
    """Returns the labels that the user gave as a file or a list."""
    if labels is None:
        return None
    return read_labels(labels) if isinstance(labels, str | os.PathLike) else [str(label) for label in labels]


def labels_of(scorer: Scorer, given: list[str] | None) -> list[str]:
    """Returns the `given` labels, or the model's own, or else the classes' numbers."""
    labels = given if given is not None else scorer.labels or [str(number) for number in range(scorer.classes)]
    if len(labels) != scorer.classes:
        raise MelError(
            f"There are {len(labels)} labels, but {scorer.name} gives {scorer.classes} scores. "
            "Give --labels a file with one line for each."
        )
    return labels


def check_seconds(**options: float | None) -> None:
    """Raises unless each of the named options is None or a sensible length of time."""
    for name, seconds in options.items():
        if seconds is not None and not (
            isinstance(seconds, Real) and math.isfinite(seconds) and 0.001 <= seconds <= _LONGEST_SECONDS
        ):
            raise MelError(f"--{name} must be in seconds, from 0.001 to {_LONGEST_SECONDS}, not {seconds!r}.")
