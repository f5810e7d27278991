"""Reads an archive of the Free Spoken Digit Dataset, whose files are named DIGIT_SPEAKER_TAKE.wav."""

import io
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

RATE = 8000
#: The dataset's own split.
TEST_TAKES = range(5)


@dataclass(frozen=True)
class Take:
    digit: int
    number: int
    audio: np.ndarray


def read_takes(archive: Path) -> list[Take]:
    """In the order of their names, whatever the archive's."""
    takes = {}
    with tarfile.open(archive) as files:
        for member in files:
            if member.isfile() and member.name.endswith(".wav"):
                audio, rate = soundfile.read(io.BytesIO(files.extractfile(member).read()), dtype="float32")
                if rate != RATE:
                    raise ValueError(f"{member.name} is at {rate} Hz, not {RATE}.")
                digit, _, number = Path(member.name).stem.split("_")
                takes[member.name] = Take(int(digit), int(number), audio)
    return [takes[name] for name in sorted(takes)]
