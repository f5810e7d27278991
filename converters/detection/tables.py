"""Events as text: CSV, Audacity's labels, and Raven's selection table."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from tflite_mel.errors import MelError, suggest
from tflite_mel.files.access import PathLike, reading

Format = Literal["csv", "audacity", "raven"]
_CSV_COLUMNS = ("file", "start", "end", "label", "score")
_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin Path", "File Offset (s)", "Label", "Score"),
)
#: Audacity itself writes six decimals, so labels that someone made by hand are not taken for ours.
_AUDACITY_LINE = re.compile(rb"\d+\.\d{3}\t\d+\.\d{3}\t[^\t\n]*\n")
_LONGEST_LINE = 1 << 16


class Detection(NamedTuple):
    """One label, heard from `start` to `end` seconds into `file`. `score` is its highest probability there."""

    file: str
    start: float
    end: float
    label: str
    score: float


def table(events: Sequence[Detection], seconds: Mapping[str, float], rate: int, format: Format) -> str:
    """Returns the events in a format. `seconds` holds each recording's length, in order, and `rate` is the model's."""
    if format not in get_args(Format):
        raise MelError(f"There is no format '{format}'. {suggest(format, get_args(Format))}")
    if format == "csv":
        rows = ([_cell(e.file), f"{e.start:.3f}", f"{e.end:.3f}", _cell(e.label), f"{e.score:.4f}"] for e in events)
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([_CSV_COLUMNS, *rows])
        return text.getvalue()
    if format == "raven":
        return _between_tabs([_RAVEN_COLUMNS, *_selections(events, seconds, rate)])
    if len(seconds) > 1:
        raise MelError(f"Audacity's labels hold one recording's events, not those of {len(seconds)}. Save each alone.")
    return _between_tabs([f"{event.start:.3f}", f"{event.end:.3f}", _cell(event.label)] for event in events)


def _selections(events: Sequence[Detection], seconds: Mapping[str, float], rate: int) -> Iterator[list[str]]:
    """Raven lays several recordings end to end, so its times run on. The path and the offset say where each is."""
    origins = dict(zip(seconds, itertools.accumulate(seconds.values(), initial=0.0), strict=False))
    for number, (file, start, end, label, score) in enumerate(events, 1):
        box = [f"{origins[file] + start:.3f}", f"{origins[file] + end:.3f}", "0", str(rate // 2)]
        place = [_cell(str(Path(file).absolute())), f"{start:.3f}"]
        yield [str(number), "Spectrogram 1", "1", *box, *place, _cell(label), f"{score:.4f}"]


def _between_tabs(rows: Iterable[Sequence[str]]) -> str:
    return "".join("\t".join(row) + "\n" for row in rows)


def _cell(text: str) -> str:
    """Returns `text` on one line, and so that a spreadsheet takes it for no formula."""
    escaped = re.sub("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)
    return f"'{escaped}" if re.match(r'\s*["=+\-@]', escaped) else escaped


def holds_events(path: PathLike) -> bool:
    """Returns whether a file is in one of these formats, as they are written here."""
    with reading(path) as file:
        lines = iter(lambda: file.readline(_LONGEST_LINE), b"")
        first = next(lines, b"")
        headers = [
            f"{mark.join(columns)}\n".encode() for mark, columns in ((",", _CSV_COLUMNS), ("\t", _RAVEN_COLUMNS))
        ]
        return first in headers or all(map(_AUDACITY_LINE.fullmatch, itertools.chain([first], lines)))
