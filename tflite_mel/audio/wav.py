"""WAV headers. libsndfile misreads some without a word: unwritten sizes, and 24 bits in four-byte slots."""

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from tflite_mel.audio.decoded import holds_several
from tflite_mel.audio.pcm import Pcm, chunks
from tflite_mel.errors import MelError, warn

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
# By format tag, bits and bytes.
_ENCODINGS = {
    (_PCM, 8, 1): "u8",
    (_PCM, 16, 2): "s16le",
    (_PCM, 24, 3): "s243le",
    (_PCM, 24, 4): "s24le",
    (_PCM, 32, 4): "s32le",
    (_FLOAT, 32, 4): "f32le",
}
#: Recorders that cannot know the size write one from here up.
_PLACEHOLDER_SIZE = 0x7FFF0000
_MAX_CHUNKS = 10_000
#: A chunk's name and a size under 64 MB, perhaps after the byte that makes the size of the one before even.
_CHUNK_HEADER = re.compile(rb"\0?(RIFF|data|[A-Za-z_][\w -]{3}(?=...[\x00-\x03]))(....)", re.DOTALL)
#: Taggers append these without making them a chunk.
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
#: Recorders pad a file with zeros to whole sectors, and some leave a few stray bytes.
_PADDING_BYTES, _STRAY_BYTES = 1 << 15, 8


@dataclass(frozen=True)
class WavLayout:
    """Where a WAV file's samples are, and of what kind."""

    data_start: int
    data_bytes: int
    #: The header was never finished, as after a pipe or a killed recorder.
    size_unknown: bool
    missing_bytes: int
    #: None if the samples are compressed, or of a rare type.
    pcm: Pcm | None


def is_placeholder(size: int) -> bool:
    """Whether a size field of 32 or 64 bits holds what a program writes when it cannot know the size."""
    return 0x7F000000 <= size < 2**32 + 64 or size >= 2**62


def survey(file: BinaryIO) -> WavLayout | None:
    """None if this is no RIFF WAV, or one too broken to follow."""
    total = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(12)
    if header[:4] != b"RIFF" or header[8:] != b"WAVE":
        return None
    riff_end = 8 + struct.unpack("<I", header[4:8])[0]
    pcm = None
    for _ in range(_MAX_CHUNKS):
        if len(chunk := file.read(8)) < 8:
            break
        name, size = struct.unpack("<4sI", chunk)
        start = file.tell()
        if name == b"fmt " and size >= 16 and len(fields := file.read(min(size, 40))) >= 16:
            pcm = _encoding(fields)
        if name == b"data":
            present = total - start
            # An empty recording may have tags after it, but then the outer size counts them.
            is_unwritten = size == 0 and present > 0 and riff_end != total
            unknown = is_unwritten or (size >= _PLACEHOLDER_SIZE and (size > present or size == 0xFFFFFFFF))
            data_bytes = present if unknown else min(size, present)
            return WavLayout(start, data_bytes, unknown, 0 if unknown else size - data_bytes, pcm)
        file.seek(start + size + size % 2)
    return None


def read_piped_header(pipe: BinaryIO, name: str) -> tuple[Pcm, int | None]:
    """Reads from just after "RIFF" up to the samples. Gives their format and, if the header knows it, their size."""
    pipe.read(8)
    return _read_header(pipe, name)


def _read_header(pipe: BinaryIO, name: str) -> tuple[Pcm, int | None]:
    pcm = None
    while len(chunk := pipe.read(8)) == 8:
        kind, size = struct.unpack("<4sI", chunk)
        if kind == b"data" and pcm:
            return pcm, size if 0 < size < _PLACEHOLDER_SIZE else None
        body = pipe.read(min(size + size % 2, 1 << 24))
        if kind == b"fmt " and len(body) >= 16:
            pcm = _encoding(body)
    raise MelError(f"{name} starts like a WAV file, but not one of plain PCM or float32 samples.")


def samples_in(file: BinaryIO, name: str, pcm: Pcm, size: int | None) -> Iterator[bytes]:
    """Yields the `size` bytes of samples that start here, and then any more that the file or the pipe holds.

    A recorder that is stopped leaves samples past the size that it last wrote, and `cat` leaves a second WAV there.
    """
    yield from chunks(file, size)
    ahead = b""
    while size is not None and len(ahead := ahead + file.read(9 - len(ahead))) > _STRAY_BYTES:
        if not (header := _CHUNK_HEADER.match(ahead)):
            if not is_only_trailer(ahead := ahead + file.read(_PADDING_BYTES)):
                warn(f"{name} holds more than the size in its header says. All of it was read as audio.")
                yield from chunks(file, start=ahead)
            return
        kind, length = header[1], int.from_bytes(header[2], "little")
        ahead = ahead[header.end() :]
        if kind == b"RIFF":
            file.read(4 - len(ahead))
            other, size = _read_header(file, name)
            if other != pcm:
                raise holds_several(name)
            yield from chunks(file, size)
            ahead = b""
        else:
            body, ahead = chunks(file, max(0, length - len(ahead)), ahead[:length]), ahead[length:]
            yield from (data for data in body if kind == b"data")


def is_only_trailer(tail: bytes) -> bool:
    """Whether what follows the samples is another chunk, tags or padding, and so no audio."""
    is_padding = len(tail) <= _STRAY_BYTES or (len(tail) <= _PADDING_BYTES and not any(tail))
    return is_padding or tail.lstrip(b"\0").startswith(_TAGS) or bool(_CHUNK_HEADER.match(tail))


def _encoding(fields: bytes) -> Pcm | None:
    tag, channels, rate, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", fields)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(fields[24:26], "little")
    encoding = _ENCODINGS.get((tag, bits, frame_bytes / channels)) if channels and rate else None
    return Pcm(encoding, rate, channels) if encoding else None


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
