"""Reads CSV and TSV tables, as spreadsheets and programs save them."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from tflite_mel.errors import MelError
from tflite_mel.files.text import decode_text

#: A title or other notes may take up this many lines above a table.
TITLE_LINES = 20
_QUOTED_CELL = re.compile(r'(?<![^\t\n]) *"(?:[^"\n]|"")*" *(?![^\t\n])')


class Row(NamedTuple):
    """One line of a table. `line` is its number in the file."""

    line: int
    cells: list[str]


def read_table(content: bytes, name: str, *, column: str | None = None) -> Iterator[Row]:
    """Yields the rows that are not empty. Errors call the file `name`.

    With `column`, the rows start at the header that names that column, and there are none if no header does.
    Without it, the table is one of numbers: spaces may separate them, and lines that start with "# " are comments.
    """
    lines = list(enumerate(io.StringIO(decode_text(content, name), newline=None), 1))
    lines = [(number, line.rstrip("\n")) for number, line in lines if line.strip(' \t,;"\n')]
    if column is None:
        # A spreadsheet's #DIV/0! is no comment.
        lines = [(number, line) for number, line in lines if not re.match(r"\s*#(\s|$)", line)]
        # A decimal comma comes only with another separator, so the comma is tried last.
        separator = next((mark for mark in ";\t," if lines and mark in lines[-1][1].strip()), " ")
        # Spreadsheets end rows with separators.
        return _rows([(number, line.rstrip(f"{separator} ")) for number, line in lines], separator, name)
    for start, line in enumerate(lines[: TITLE_LINES + 1]):
        for separator in ",;\t":
            header = [cell.lower() for row in _rows([line], separator, name) for cell in row.cells]
            if column in header:
                is_plain = separator == "\t" and _has_plain_quotes("\n".join(text for _, text in lines[start:]), header)
                return _rows(lines[start:], separator, name, strict=True, is_quoted=not is_plain)
    return iter(())


def _rows(
    lines: list[tuple[int, str]], separator: str, name: str, *, strict: bool = False, is_quoted: bool = True
) -> Iterator[Row]:
    """Splits each line alone, so that a stray quotation mark is reported on its own line."""
    # Strict reading refuses text after a closing quotation mark, but spaces there do no harm.
    spaces = re.compile(r"\s+" if separator == " " else rf'(?<=") +(?={separator}|$)')
    for number, line in lines:
        reader = csv.reader(
            [spaces.sub(" " if separator == " " else "", line)],
            delimiter=separator,
            skipinitialspace=True,
            strict=strict,
            quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        )
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            raise MelError(
                f"{name}, line {number} is not valid CSV: {error}. "
                "Look for a stray quotation mark, or for a value that spans lines."
            ) from None
        if any(cells):
            yield Row(number, cells)


def _has_plain_quotes(text: str, header: list[str]) -> bool:
    """Returns whether a TSV's quotation marks are part of its text. Spreadsheets quote cells, but corpora do not."""
    is_common_voice = {"client_id", "sentence"} <= set(header) and '"client_id"' not in text
    return is_common_voice or '"' in _QUOTED_CELL.sub("", text)
