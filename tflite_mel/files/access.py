"""Reading and writing files, with errors that name the file."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tflite_mel.errors import MelError

PathLike = str | os.PathLike[str]
#: Files that have no other sign of their origin carry this, so that a later run knows that it may replace them.
SIGNATURE = "Written by tflite-mel"


def is_record_file(path: PathLike) -> bool:
    """Returns whether `path` names a TFRecord file, such as a.tfrecord.gz or a.tfrecord-00001-of-00004."""
    return ".tfrec" in os.path.basename(path).lower()  # noqa: PTH119, Path is slow for a corpus


@contextmanager
def reading(path: PathLike) -> Iterator[BinaryIO]:
    """Opens a file. A failure to read it becomes a MelError."""
    try:
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise MelError(f"Cannot read {path}: {error.strerror}.") from None


def read_bytes(path: PathLike, *, limit: int) -> bytes:
    """Returns a whole file's bytes, and refuses a file of more than `limit` bytes."""
    with reading(path) as file:
        # Reading `limit` bytes at once would reserve that much memory, however short the file.
        content, size = bytearray(), os.fstat(file.fileno()).st_size
        while max(size, len(content)) <= limit and (block := file.read(1 << 20)):
            content += block
    if max(size, len(content)) > limit:
        raise MelError(f"{path} is over the limit of {limit:,} bytes. Is it the right file?")
    return bytes(content)


@contextmanager
def whole_file(path: PathLike) -> Iterator[BinaryIO]:
    """Opens a file that appears complete when the block ends, or not at all."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise MelError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
        draft.replace(target)
    except OSError as error:
        raise MelError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(path: PathLike, content: bytes) -> None:
    """Writes a file, which appears whole or not at all."""
    with whole_file(path) as file:
        file.write(content)


def write_together(files: Mapping[Path, bytes]) -> None:
    """Writes several files, none of which appears until all are written."""
    with ExitStack() as stack:
        for path, content in files.items():
            file = stack.enter_context(whole_file(path))
            file.write(content)
            file.flush()


def refuse_overwriting(
    outputs: Iterable[PathLike], inputs: Iterable[PathLike], fix: str = "Choose another name for the output."
) -> None:
    """Raises if an output is one of the inputs under any name. `inputs` is gone through only if an output exists."""
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    for path in inputs if existing else ():
        if output := existing.get(_identity(path) or (0, 0)):
            raise MelError(f"{output} is also an input. {fix}")


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
