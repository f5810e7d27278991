"""Label files, which name a classifier's classes, one on each line."""

from pathlib import Path

from tflite_mel.files.access import PathLike, read_bytes
from tflite_mel.files.table import read_table
from tflite_mel.files.text import decode_text

MAX_LABEL_BYTES = 1 << 24
BACKGROUND_LABELS = ("silence", "unknown", "background", "noise", "other")


def read_labels(path: PathLike) -> list[str]:
    """Returns the labels in the text file at `path`. A .csv file may be a class map like AudioSet's."""
    content = read_bytes(path, limit=MAX_LABEL_BYTES)
    if Path(path).suffix.lower() == ".csv" and (rows := list(read_table(content, str(path), column="display_name"))):
        column = [cell.lower() for cell in rows[0].cells].index("display_name")
        return ["".join(row.cells[column : column + 1]) for row in rows[1:]]
    return parse_labels(content, str(path))


def parse_labels(content: bytes, name: str) -> list[str]:
    """Returns the labels in the bytes of a label file. Errors call the file `name`."""
    return [line.strip() for line in decode_text(content, name).strip().splitlines()]


def is_background(label: str) -> bool:
    """Returns whether a label names what is heard when no word is, such as `_silence_` or `Background Noise`."""
    words = label.lower().replace("_", " ").split()
    return bool(words) and set(words) <= set(BACKGROUND_LABELS)
