"""A CSV list of recordings, as spreadsheets save it."""

import csv
import io
from collections.abc import Iterator

from tflite_mel.errors import MelError
from tflite_mel.files import decode_text

_DELIMITERS = ",;\t"
_TITLE_ROWS = 20


def read_rows(content: bytes, name: str) -> Iterator[dict[str, str]]:
    """Each row by its columns' names, in lower case. One of them is `path`."""
    try:
        text = decode_text(content)
    except UnicodeDecodeError as error:
        line = content[: error.start].count(b"\n") + 1
        raise MelError(f"{name}, line {line} is not UTF-8. Save the file as 'CSV UTF-8'.") from None
    try:
        yield from _rows(*_find_header(text, name), name)
    except csv.Error as error:
        raise MelError(f"{name} is not valid CSV: {error}. Look for a stray quotation mark.") from None


def _find_header(text: str, name: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        for line, cells in rows:
            header = [cell.lower() for cell in cells]
            if "path" in header:
                return header, rows
            if line > _TITLE_ROWS:
                break
    raise MelError(f"{name} has no header with a 'path' column. Its first row should be like: path,label,speaker")


def _rows(header: list[str], rows: Iterator[tuple[int, list[str]]], name: str) -> Iterator[dict[str, str]]:
    if twice := [column for column in header if column and header.count(column) > 1]:
        raise MelError(f"{name} has two columns called '{twice[0]}'. Rename one.")
    for line, cells in rows:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        if any("\n" in cell for cell in cells):
            raise MelError(f"{name}, line {line}: a value spans lines. Look for a stray quotation mark above.")
        if any(cells[len(header) :]):
            raise MelError(f"{name}, line {line} has more values than the header. Quote any that holds the separator.")
        row = {column: cell for column, cell in zip(header, cells + [""] * len(header), strict=False) if column}
        if not row["path"]:
            raise MelError(f"{name}, line {line} has no path.")
        yield row
