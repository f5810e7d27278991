"""WAV headers. libsndfile misreads some without a word: unwritten sizes, and 24 bits in four-byte slots."""

import re
import struct
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from tflite_mel.audio.containers import WAV_HEADER, without_another
from tflite_mel.audio.decoded import Unnamed, holds_several
from tflite_mel.audio.pcm import Pcm, chunks
from tflite_mel.errors import warn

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
class Header:
    """What a WAV file says of its samples."""

    #: Their format, or None if they are compressed or of a rare type.
    pcm: Pcm | None
    #: Their bytes, or None if the header was never finished, as after a pipe or a killed recorder.
    size: int | None


def read_header(file: BinaryIO, start: bytes = b"", *, total: int | None = None) -> Header | None:
    """Reads a file or a pipe up to its samples. Returns None if it is no WAV, or one too broken to follow.

    `start` holds any first bytes that were read already, and `total` is the length of a file.
    """
    if not WAV_HEADER.match(start := start + file.read(12 - len(start))):
        return None
    pcm = None
    for _ in range(_MAX_CHUNKS):
        if len(chunk := file.read(8)) < 8:
            break
        kind, size = struct.unpack("<4sI", chunk)
        if kind == b"data":
            # An empty recording may have tags after it, but then the outer size counts them.
            is_empty = size == 0 and total == 8 + int.from_bytes(start[4:8], "little")
            fits = total is not None and 0 < size < 0xFFFFFFFF and file.tell() + size <= total
            return Header(pcm, size if is_empty or fits or 0 < size < _PLACEHOLDER_SIZE else None)
        fields = file.read(min(size, 40))
        deque(chunks(file, size + size % 2 - len(fields)), maxlen=0)
        if kind == b"fmt " and len(fields) >= 16:
            pcm = _encoding(fields)
    return None


def samples_in(file: BinaryIO, name: str, header: Header) -> Iterator[bytes]:
    """Yields the samples of a file or a pipe whose `header` has just been read, and any more that it holds.

    A recorder that is stopped leaves samples past the size that it last wrote, and `cat` leaves a second WAV there.
    """
    size, ahead = header.size, b""
    while size is not None:
        yield from chunks(file, size)
        size = 0
        if len(ahead := ahead + file.read(9 - len(ahead))) <= _STRAY_BYTES:
            return
        if not (found := _CHUNK_HEADER.match(ahead)):
            if is_only_trailer(ahead := ahead + file.read(_PADDING_BYTES)):
                return
            warn(f"{name} holds more than the size in its header says. All of it was read as audio.")
            break
        if found[1] == b"RIFF":
            following = read_header(file, ahead[found.start(1) :])
            if not following or following.pcm != header.pcm:
                raise holds_several(name)
            size, ahead = following.size, b""
        else:
            length, ahead = int.from_bytes(found[2], "little"), ahead[found.end() :]
            body, ahead = chunks(file, max(0, length - len(ahead)), ahead[:length]), ahead[length:]
            yield from (data for data in body if found[1] == b"data")
    # With no size, nothing tells where these samples end and the tags before a second file begin.
    yield from without_another(WAV_HEADER, chunks(file, start=ahead), name)


def is_only_trailer(tail: bytes) -> bool:
    """Returns whether the bytes after the samples are another chunk, tags or padding, and so no audio."""
    is_padding = len(tail) <= _STRAY_BYTES or (len(tail) <= _PADDING_BYTES and not any(tail))
    return is_padding or tail.lstrip(b"\0").startswith(_TAGS) or bool(_CHUNK_HEADER.match(tail))


def _encoding(fields: bytes) -> Pcm | None:
    tag, channels, rate, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", fields)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(fields[24:26], "little")
    encoding = _ENCODINGS.get((tag, bits, frame_bytes / channels)) if channels and rate else None
    return Pcm(encoding, rate, channels) if encoding else None


class WithTrueSizes(Unnamed):
    """A view of a file of `total` bytes, whose two size fields say that all from `data_start` on is samples."""

    def __init__(self, file: BinaryIO, data_start: int, total: int) -> None:
        super().__init__(file)
        sizes = {4: total - 8, data_start - 4: total - data_start}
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
