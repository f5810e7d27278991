"""Decodes a file block by block, by its content and not by its name."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import soundfile

from tflite_mel.audio import wav
from tflite_mel.audio.pcm import Pcm
from tflite_mel.errors import MelError, require, warn

_BLOCK_VALUES = 1 << 16
#: Decoders of lossy formats only estimate the length, to about a packet or two.
_LENGTH_SLACK = 4608


@dataclass(frozen=True)
class Decoded:
    sample_rate: int
    channels: int
    #: float32 [frames, channels]
    blocks: Iterator[np.ndarray]


def decode(file: BinaryIO, name: str, raw: Pcm | None) -> Decoded:
    if not file.seekable():
        start = file.read(4)
        if start == b"RIFF":
            return _decode_pcm(file, name, *wav.read_piped_header(file, name))
        if not raw:
            raise MelError(f"{name} is a pipe, which can carry only WAV or raw PCM. For raw PCM, give --raw FORMAT.")
        return _decode_pcm(file, name, raw, None, start)
    start = file.read(12)
    file.seek(0)
    if raw and not (start[:4] == b"RIFF" and start[8:] == b"WAVE"):
        return _decode_pcm(file, name, raw, None)
    layout = wav.survey(file)
    if layout and layout.missing_bytes:
        warn(f"{name} is cut off: {layout.missing_bytes:,} bytes of audio are missing. The rest was read.")
    if layout and layout.pcm:
        file.seek(layout.data_start)
        return _decode_pcm(file, name, layout.pcm, layout.data_bytes)
    if layout and layout.size_unknown and layout.data_start + layout.data_bytes >= 2**32:
        raise MelError(f"{name} is over 4 GB, which a WAV header cannot describe. Split it, or convert it to FLAC.")
    file.seek(0)
    if start[4:8] == b"ftyp":
        return _decode_mp4(file, name)
    return _decode_with_libsndfile(wav.WithTrueSizes(file, layout) if layout and layout.size_unknown else file, name)


def _decode_pcm(file: BinaryIO, name: str, pcm: Pcm, size: int | None, start: bytes = b"") -> Decoded:
    def blocks() -> Iterator[np.ndarray]:
        # read1 gives what a pipe has now, where read would wait for a full block.
        read, rest, left = getattr(file, "read1", file.read), start, 2**63 if size is None else size
        while data := read(min(left, _BLOCK_VALUES)):
            left -= len(data)
            data = rest + data
            whole = len(data) - len(data) % pcm.frame_bytes
            rest = data[whole:]
            yield pcm.decode(data[:whole])
        if rest and len(rest) % pcm.frame_bytes == 0:
            yield pcm.decode(rest)
        elif rest and size is None:
            warn(f"{name} ends in the middle of a sample. Is its format really {pcm.encoding}?")

    return Decoded(pcm.sample_rate, pcm.channels, blocks())


class _Unnamed:
    """soundfile takes any file called *.raw for headerless, so it is not told the name."""

    def __init__(self, file: Any) -> None:
        self._file, self.read, self.tell = file, file.read, file.tell

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        # A damaged header can point before the start, and an exception cannot pass through libsndfile.
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return self._file.tell()


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        """soundfile otherwise seeks after every read, which makes libsndfile's MP3 decoder click."""
        return False


def _decode_with_libsndfile(file: Any, name: str) -> Decoded:
    try:
        sound = _Sequential(_Unnamed(file))
    except soundfile.LibsndfileError as error:
        raise MelError(
            f"{name} is not audio that can be read ({error.error_string.rstrip('.')}). "
            "Use WAV, FLAC, Ogg, MP3 or M4A. For headerless PCM, give its format, as in --raw s16_le:16000."
        ) from None

    def blocks() -> Iterator[np.ndarray]:
        count, is_damaged = 0, False
        with sound:
            try:
                while len(block := sound.read(max(1, _BLOCK_VALUES // 4 // sound.channels), "float32", always_2d=True)):
                    count += len(block)
                    yield block
            except soundfile.LibsndfileError:
                is_damaged = True
            is_short = count + _LENGTH_SLACK * (sound.format == "MP3") < sound.frames < 2**62
            if is_damaged or is_short or (sound.format == "OGG" and not _ogg_is_complete(file)):
                warn(f"{name} is cut off or damaged. Its first {count / sound.samplerate:.2f} s were read.")

    return Decoded(sound.samplerate, sound.channels, blocks())


def _ogg_is_complete(file: BinaryIO) -> bool:
    """Whether the last page is whole, and marked as the stream's end."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 70_000))
    page = b"OggS\0" + file.read().rpartition(b"OggS\0")[2]
    return len(page) > 27 and bool(page[5] & 4) and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])


def _decode_mp4(file: BinaryIO, name: str) -> Decoded:
    av = require("av", extra="m4a", purpose=f"Reading {name}")
    try:
        container = av.open(file, "r", format="mp4")
        frames = container.decode(container.streams.audio[0])
        # The container's own rate and channels can be wrong, as for HE-AAC.
        first = next(frames)
    except (av.FFmpegError, IndexError, StopIteration, OSError):
        raise MelError(f"{name} is an MP4 file that is damaged or has no sound. Export it again.") from None

    def blocks() -> Iterator[np.ndarray]:
        to_float = av.AudioResampler(format="fltp")
        with container:
            try:
                for source in ([first], frames):
                    for frame in source:
                        yield from (converted.to_ndarray().T for converted in to_float.resample(frame))
            except (av.FFmpegError, ValueError):
                warn(f"{name} is cut off or damaged. The part before the damage was read.")

    return Decoded(first.sample_rate, len(first.layout.channels), blocks())
