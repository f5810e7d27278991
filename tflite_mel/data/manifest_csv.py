"""A CSV list of recordings, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from tflite_mel.errors import MelError
from tflite_mel.files.access import decode_text

_DELIMITERS = ",;\t"
_TITLE_ROWS = 20
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n]) *"(?:[^"\r\n]|"")*" *(?![^\t\r\n])')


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
        for line, cells in _numbered_rows(text, delimiter):
            header = [cell.lower() for cell in cells]
            if "path" in header:
                is_plain = delimiter == "\t" and _has_plain_marks(text, header)
                rows = _numbered_rows(text, delimiter, quoting=csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL)
                return header, (row for row in rows if row[0] > line)
            if line > _TITLE_ROWS:
                break
    raise MelError(f"{name} has no header with a 'path' column. Its first row should be like: path,label,speaker")


def _numbered_rows(text: str, delimiter: str, **options: Any) -> Iterator[tuple[int, list[str]]]:
    # Strict reading refuses text after a closing mark, which would otherwise lose its marks. Spaces there do no harm.
    text = re.sub(rf'" +(?={delimiter}|\r|\n|$)', '"', text) if options else text
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=bool(options), **options)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)


def _has_plain_marks(text: str, header: list[str]) -> bool:
    """Whether a TSV's quotation marks are part of its text. Spreadsheets quote cells, but corpora do not."""
    is_common_voice = {"client_id", "sentence"} <= set(header) and '"client_id"' not in text
    return is_common_voice or '"' in _QUOTED_CELL.sub("", text)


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
