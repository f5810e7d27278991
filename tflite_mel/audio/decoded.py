"""What every decoder gives, and what they all need of a file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tflite_mel.errors import MelError, warn


@dataclass(frozen=True)
class Decoded:
    """An open recording."""

    sample_rate: int
    channels: int
    #: float32 [frames, channels]
    blocks: Iterator[np.ndarray]


class Unnamed:
    """A file without its name, from which soundfile and FFmpeg would otherwise guess the format."""

    def __init__(self, file: Any) -> None:
        self._file, self.tell = file, file.tell

    def read(self, size: int) -> bytes:
        return self._file.read(size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Seeks, or stays where it is.

        A damaged header can point before the start, and an exception cannot pass through a C library.
        """
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return self._file.tell()


def warn_of_damage(name: str, seconds: float) -> None:
    """Says that only a part of the recording could be read."""
    warn(f"{name} is cut off or damaged. {seconds:.2f} s of it were read.")


def has_a_hole(name: str, seconds: float) -> MelError:
    """Returns the error for a recording that goes on after a lost part, so that the rest would come too early."""
    return MelError(
        f"{name} is damaged at {seconds:.2f} s, and audio is missing there. Get a whole copy, or save what is left "
        "with: ffmpeg -i FILE -af aresample=async=1 mended.wav"
    )


def holds_several(name: str) -> MelError:
    """Returns the error for files that were joined end to end, and cannot be read as one recording."""
    return MelError(
        f"{name} is several files joined end to end, which cannot be read as one. Give each as its own file."
    )
