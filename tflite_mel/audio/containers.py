"""Finds files that are cut off or joined end to end, which the decoders would read in part without a word."""

import os
import re
import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from tflite_mel.audio.decoded import holds_several
from tflite_mel.audio.pcm import chunks

WAV_HEADER = re.compile(rb"RIFF....WAVE", re.DOTALL)
_MP4_HEADER = re.compile(rb"ftyp(?<=\0\0\0.ftyp)", re.DOTALL)
#: The formats whose decoders stop at the first file's end. Each has the fields that add up to its size, if any do,
#: and the bytes that those leave out.
_SIZE_FIELDS = {
    WAV_HEADER: ("<4xI", 8),
    re.compile(rb"RF64....WAVE", re.DOTALL): ("<20xQ", 8),
    re.compile(rb"riff\x2e\x91\xcf\x11"): ("<16xQ", 0),
    re.compile(rb"FORM....(AIF|8SVX|16SV)", re.DOTALL): (">4xI", 8),
    re.compile(rb"\.snd\0\0\0"): (">4xII", 0),
    re.compile(rb"dns\..\0\0\0", re.DOTALL): ("<4xII", 0),
    re.compile(rb"caff\0\x01\0\0"): ("", 0),
    _MP4_HEADER: ("", 0),
}
_HEADER_BYTES = 12
#: Some programs count a file's first fields in its size, or a last byte of padding that they do not write.
_MISCOUNTED_BYTES = 8
_LONGEST_OGG_PAGE = 65_307


def is_cut_off(file: BinaryIO, name: str) -> bool:
    """Returns whether the file ends before its container does, and raises if another file is joined to it."""
    total = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(32).ljust(32, b"\0")
    if start.startswith(b"OggS"):
        return not _has_last_ogg_page(file, total)
    if not (header := next((each for each in _SIZE_FIELDS if each.search(start[:_HEADER_BYTES])), None)):
        return False
    fields, uncounted = _SIZE_FIELDS[header]
    stated = sum(struct.unpack_from(fields, start)) + uncounted
    if stated == total or (header is _MP4_HEADER and _is_one_mp4(file, total)):
        return False
    file.seek(_HEADER_BYTES)
    for _ in without_another(header, chunks(file), name):
        pass
    # A program that cannot know the size writes one near the top of a field of 32 or 64 bits.
    is_placeholder = 0x7F000000 <= stated < 2**32 + 2**16 or stated >= 2**62
    return stated > total + _MISCOUNTED_BYTES and not is_placeholder


def without_another(header: re.Pattern[bytes], pieces: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Yields the `pieces` of a file, and raises if they hold the `header` of another."""
    recent = b""
    for piece in pieces:
        if header.search(recent := recent[-_HEADER_BYTES:] + piece):
            raise holds_several(name)
        yield piece


def _is_one_mp4(file: BinaryIO, total: int) -> bool:
    """Returns whether the boxes after the first lead exactly to the file's end, with no second header among them."""
    position = 0
    while position < total:
        file.seek(position)
        size, kind, long_size = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        size = long_size if size == 1 else size
        if size < 8 or (position and kind == b"ftyp"):
            return False
        position += size
    return position == total


def _has_last_ogg_page(file: BinaryIO, total: int) -> bool:
    """Returns whether the file's last page is whole, and is marked as the end of its stream."""
    file.seek(max(0, total - _LONGEST_OGG_PAGE))
    page = b"OggS\0" + file.read().rpartition(b"OggS\0")[2]
    if len(page) <= 27:
        return False
    is_last, segments = page[5] & 4, page[26]
    return bool(is_last) and len(page) >= 27 + segments + sum(page[27:][:segments])
