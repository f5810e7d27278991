"""Finds the WAV files that libsndfile would misread without a word, and where their samples really are."""

import os
import struct
from dataclasses import dataclass
from typing import BinaryIO

from tflite_mel.audio.pcm import Pcm

_PCM, _EXTENSIBLE = 1, 0xFFFE
_MAX_CHUNKS = 10_000


@dataclass(frozen=True)
class WavLayout:
    data_start: int
    data_bytes: int
    #: The header was never finished, as after a pipe or a killed recorder.
    size_unknown: bool
    missing_bytes: int
    #: Set for 24 bits in the low end of four-byte slots, as `arecord -f S24_LE` writes.
    loose_24_bit: Pcm | None


def survey(file: BinaryIO) -> WavLayout | None:
    """None if this is no RIFF WAV, or one too broken to follow."""
    total = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(12)
    if header[:4] != b"RIFF" or header[8:] != b"WAVE":
        return None
    riff_end = 8 + struct.unpack("<I", header[4:8])[0]
    loose_24_bit = None
    for _ in range(_MAX_CHUNKS):
        if len(chunk := file.read(8)) < 8:
            break
        name, size = struct.unpack("<4sI", chunk)
        start = file.tell()
        if name == b"fmt " and size >= 16 and len(fields := file.read(16)) == 16:
            tag, channels, rate, _, frame_bytes, bits = struct.unpack("<HHIIHH", fields)
            if tag in (_PCM, _EXTENSIBLE) and bits == 24 and channels and frame_bytes == 4 * channels:
                loose_24_bit = Pcm("s24le", rate, channels)
        if name == b"data":
            present = total - start
            # An empty recording may have tags after it, but then the outer size counts them.
            is_unwritten = size == 0 and present > 0 and riff_end != total
            unknown = is_unwritten or (size >= 0x7FFF0000 and (size > present or size == 0xFFFFFFFF))
            data_bytes = present if unknown else min(size, present)
            return WavLayout(start, data_bytes, unknown, 0 if unknown else size - data_bytes, loose_24_bit)
        file.seek(start + size + size % 2)
    return None


class WithTrueSizes:
    """A view of the file whose two size fields say how much data is really there."""

    def __init__(self, file: BinaryIO, layout: WavLayout) -> None:
        self._file, self.seek, self.tell = file, file.seek, file.tell
        sizes = {4: layout.data_start + layout.data_bytes - 8, layout.data_start - 4: layout.data_bytes}
        self._patches = {
            offset + index: byte for offset, size in sizes.items() for index, byte in enumerate(struct.pack("<I", size))
        }

    def read(self, size: int) -> bytes:
        start = self._file.tell()
        data = bytearray(self._file.read(size))
        for offset, byte in self._patches.items():
            if start <= offset < start + len(data):
                data[offset - start] = byte
        return bytes(data)
