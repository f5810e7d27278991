"""Reads a manifest, which is a table with one recording in each row."""

from collections.abc import Iterator
from itertools import zip_longest

from tflite_mel.errors import MelError
from tflite_mel.files.table import read_table


def read_rows(content: bytes, name: str) -> Iterator[dict[str, str]]:
    """Yields each row as a dict, whose keys are the columns' names in lower case. One of them is `path`."""
    rows = read_table(content, name, column="path")
    if (first := next(rows, None)) is None:
        raise MelError(f"{name} has no header with a 'path' column. Its first row should be like: path,label,speaker")
    header = [cell.lower() for cell in first.cells]
    if twice := [column for column in header if column and header.count(column) > 1]:
        raise MelError(f"{name} has two columns called '{twice[0]}'. Rename one.")
    for line, cells in rows:
        if [cell.lower() for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise MelError(f"{name}, line {line} has more values than the header. Quote any that holds the separator.")
        row = {column: cell for column, cell in zip_longest(header, cells, fillvalue="") if column}
        if not row["path"]:
            raise MelError(f"{name}, line {line} has no path.")
        yield row
