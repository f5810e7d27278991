"""Label files, which name a classifier's classes, one on each line."""

from tflite_mel.files.access import PathLike, read_bytes
from tflite_mel.files.text import decode_text

MAX_LABEL_BYTES = 1 << 24


def read_labels(path: PathLike) -> list[str]:
    """Returns the labels in the text file at `path`."""
    return parse_labels(read_bytes(path, limit=MAX_LABEL_BYTES), str(path))


def parse_labels(content: bytes, name: str) -> list[str]:
    """Returns the labels in the bytes of a label file. Errors call the file `name`."""
    return [line.strip() for line in decode_text(content, name).strip().splitlines()]
