"""Reads features that other code made, from an array or a .npy, .npz or CSV file."""

import io
import logging
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from decimal import Decimal
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.files.access import read_bytes
from tflite_mel.files.table import TITLE_LINES, read_table

log = logging.getLogger("tflite_mel")

MAX_BYTES = 1 << 28
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?|nan|inf(inity)?)", re.IGNORECASE | re.ASCII)
_FEWEST_TIMES = 16


@dataclass(frozen=True)
class Features:
    """A user's own features, with the precision at which they were stored."""

    name: str
    #: float64, in the shape that they were given in.
    values: np.ndarray
    #: How far storing them may have moved each.
    rounding: np.ndarray

    def reshaped(self, *shape: int) -> "Features":
        return replace(self, values=self.values.reshape(shape), rounding=self.rounding.reshape(shape))

    def transposed(self) -> "Features":
        return replace(self, values=self.values.swapaxes(-1, -2), rounding=self.rounding.swapaxes(-1, -2))


def load_features(source: Any) -> Features:
    """Returns the features in `source`, which is an array or the path of a .npy, .npz or CSV file."""
    if not isinstance(source, str | OsPath):
        return _from_array(source, "features")
    name, content = str(source), read_bytes(Path(source), limit=MAX_BYTES)
    if content.startswith((b"\x93NUMPY", b"PK")):
        array = _numpy_array(content, name)
        return _from_array(array[_past_times(array, name)] if array.dtype.kind == "f" else array, name)
    return _from_text(content, name)


def storage_rounding(values: np.ndarray) -> np.ndarray:
    """Returns how far rounding to its float type may have moved each value, as float64."""
    return np.spacing(abs(values)).astype(np.float64) / 2


def _past_times(values: np.ndarray, name: str) -> tuple[slice, ...]:
    """Returns the index that leaves out a first column or row of frame times.

    Tools such as openSMILE and Praat write one, and no feature rises so evenly.
    """

    def are_times(first: np.ndarray) -> bool:
        if len(first) < _FEWEST_TIMES or not (first[0] >= 0 and np.all(first[1:] > first[:-1]) and first[-1] < 1e37):
            return False
        even = np.linspace(first[0], first[-1], len(first))
        # Times are often printed to only a digit of their step.
        return bool(abs(first - even).max() < even[1] - even[0])

    if values.ndim != 2 or min(values.shape) < 3:
        return ()
    for where, first, rest in (("column", values[:, 0], np.s_[:, 1:]), ("row", values[0], np.s_[1:, :])):
        if are_times(first):
            log.info("%s: its first %s rises evenly, so it is taken for times and left out", name, where)
            return rest
    return ()


def _from_array(given: Any, name: str) -> Features:
    try:
        array = np.asarray(given)
    except (ValueError, TypeError):
        raise MelError(f"{name} must be an array of numbers, with rows of equal length.") from None
    if array.dtype.kind != "f":
        hint = "Dequantize them first." if array.dtype.kind in "iu" else "Give real floats."
        raise MelError(f"{name} holds {array.dtype} values. {hint}")
    _check(array, name)
    return Features(name, array.astype(np.float64), storage_rounding(array))


def _check(values: np.ndarray, name: str) -> None:
    if not values.size:
        raise MelError(f"{name} holds no features.")
    if not (is_usable := abs(values) <= min(1e37, float(np.finfo(values.dtype).max))).all():
        where = np.unravel_index(is_usable.argmin(), values.shape)
        raise MelError(
            f"{name} holds {values[where]} at {list(map(int, where))}. Features must be finite: "
            "use a clip with no digital silence, or a log with a floor."
        )


def _numpy_array(content: bytes, name: str) -> np.ndarray:
    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                return _only_matrix(archive, name)
        return _read_npy(content)
    except (ValueError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise MelError(f"{name} is not a whole NumPy file of plain numbers. Save the features with np.save.") from None


def _read_npy(content: bytes) -> np.ndarray:
    try:
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except Exception as error:  # NumPy parses the header as Python, so a damaged one can raise anything.
        raise ValueError from error


def _only_matrix(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise MelError(f"{name} unpacks to over the limit of {MAX_BYTES:,} bytes. Save one clip's features.")
    arrays = {member.removesuffix(".npy"): _read_npy(archive.read(member)) for member in archive.namelist()}
    matrices = [key for key, array in arrays.items() if array.squeeze().ndim >= 2]
    if len(arrays) == 1 or len(matrices) == 1 or "features" in arrays:
        return arrays["features" if "features" in arrays else (matrices or list(arrays))[0]]
    raise MelError(f"{name} holds the arrays {list(arrays)}. Save the features alone, or call them 'features'.")


def _from_text(content: bytes, name: str) -> Features:
    if b"\0\0\0" in content:
        raise MelError(f"{name} is not .npy, .npz or CSV. Save the features with np.save.")
    rows = [
        (line, [cell.strip("\"' ").replace(",", ".").replace("\u2212", "-") for cell in cells])
        for line, cells in read_table(content, name)
    ]
    start = next((index for index, (_, cells) in enumerate(rows[:TITLE_LINES]) if not _is_header(cells)), None)
    if start is None:
        raise MelError(f"{name} has no row of numbers. Give .npy, .npz, or CSV with a frame or a band on each line.")
    width = len(rows[start][1])
    for number, cells in rows[start:]:
        if not all(map(_NUMBER.fullmatch, cells)):
            wrong = next(cell for cell in cells if not _NUMBER.fullmatch(cell))
            raise MelError(f"{name}, line {number}: {wrong[:30]!r} is not a number.")
        if len(cells) != width:
            raise MelError(f"{name}, line {number} has {len(cells)} values, but line {rows[start][0]} has {width}.")
    matrix = _without_counters(np.array([cells for _, cells in rows[start:]], dtype=object))
    values = matrix.astype(np.float64)
    _check(values, name)
    kept = _past_times(values, name)
    return Features(name, values[kept], _printed_rounding(matrix[kept], values[kept]))


def _is_header(cells: list[str]) -> bool:
    """Returns whether a row holds no numbers, or is pandas' header of an empty cell and column numbers."""
    return not any(map(_NUMBER.fullmatch, cells)) or (not cells[0] and all(map(str.isdigit, cells[1:])))


def _without_counters(matrix: np.ndarray) -> np.ndarray:
    """Drops a first row that numbers the columns and a first column that numbers the rows, as pandas writes them."""

    def counts(cells: np.ndarray) -> bool:
        return len(cells) > 2 and any(list(cells) == [str(n + first) for n in range(len(cells))] for first in (0, 1))

    matrix = matrix[1:] if counts(matrix[0]) and len(matrix) > 1 else matrix
    return matrix[:, 1:] if counts(matrix[:, 0]) else matrix


def _printed_rounding(matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Returns how far printing may have moved each value.

    A format keeps a number of decimals or a number of digits, and may leave out trailing zeros.
    """
    printed = [Decimal(cell).as_tuple() for cell in matrix.flat[:: 1 + matrix.size // 5000]]
    decimals, digits = min(int(number.exponent) for number in printed), max(len(number.digits) for number in printed)
    with np.errstate(divide="ignore"):
        return 0.5 * 10 ** np.maximum(min(decimals, 0), np.floor(np.log10(abs(values))) + 1 - digits)
