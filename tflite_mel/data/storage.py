"""The few things that a corpus run does with files: locally, or through Beam's file systems."""

import glob
import shutil
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from tflite_mel.audio.folders import walk
from tflite_mel.data.pipeline import is_remote, located
from tflite_mel.errors import MelError
from tflite_mel.files.access import whole_file


class LocalStorage:
    """The files of this machine."""

    def match(self, pattern: str, folder: str) -> dict[str, int]:
        """Returns the files that a path, a folder or a glob names, with their sizes."""
        if is_remote(pattern):
            raise MelError(f"{pattern} is not on this machine. Add --runner to reach it through Apache Beam.")
        path = Path(located(pattern, folder))
        names = [path] if path.exists() else glob.glob(located(pattern, glob.escape(folder)), recursive=True)  # noqa: PTH207
        found = walk(path) if path.is_dir() else map(Path, names)
        return {str(file): file.stat().st_size if file.exists() else 0 for file in found if not file.is_dir()}

    def open(self, path: str) -> AbstractContextManager[BinaryIO]:
        return open(path, "rb")  # noqa: PTH123, Path is slow for a corpus

    def exists(self, path: str) -> bool:
        return Path(path).exists()

    def modified(self, path: str) -> float:
        """Returns when the file last changed, in seconds."""
        return Path(path).stat().st_mtime

    def remove(self, path: str) -> None:
        """Removes a file, if it exists."""
        Path(path).unlink(missing_ok=True)

    def put(self, source: BinaryIO, path: str) -> None:
        """Copies `source` to a file, which appears whole or not at all."""
        with whole_file(path) as file:
            shutil.copyfileobj(source, file)
