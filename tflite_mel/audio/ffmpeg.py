"""Decodes compressed audio with FFmpeg, through PyAV."""

import errno
import itertools
import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
import numpy as np

from tflite_mel.audio.decoded import Decoded, has_a_hole, warn_of_damage
from tflite_mel.errors import MelError

#: The demuxers that we allow. FFmpeg's others include playlists, which open the files and addresses in them.
_WITH_HEADER = "aiff,amr,ape,asf,au,avi,caf,flac,flv,matroska,mov,nistsphere,ogg,tta,w64,wav,wv"
_BARE_FRAMES = "aac,ac3,eac3,mp3,mpegts"
_PROBED_PACKETS = 8
#: These store their length. FFmpeg guesses that of others from the bit rate.
_WITH_LENGTH = {"flac", "mov", "matroska", "mp3"}
#: A lossy stream's stored length is right to about a packet or two.
_SLACK_SAMPLES = 4608
_BLOCK_SAMPLES = 1 << 14
#: Before version 19, which needs Python 3.12, PyAV refuses a file whose tags are not UTF-8 unless it is told not to.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}


def recognises(file: Any) -> bool:
    """Returns whether `file` is an audio file or the start of one, and not headerless samples."""
    if _looks_like(file, _WITH_HEADER):
        return True
    # Any samples can look like a frame or two of these, but they do not decode as a run of them.
    try:
        with _open(file, _BARE_FRAMES) as container:
            packets = list(itertools.islice(container.demux(audio=0), _PROBED_PACKETS))
            # The last ones may be cut.
            return sum(len(packet.decode()) for packet in packets[:-2]) >= 2
    except (av.FFmpegError, IndexError):
        return False


def _looks_like(file: Any, demuxers: str) -> bool:
    """Returns whether one of `demuxers` would take the file.

    PyAV has no call that only probes, but FFmpeg gives an error of its own for a format that is not allowed.
    """

    def is_refused(allowed: str) -> bool:
        try:
            _open(file, allowed).close()
        except (av.FFmpegError, OSError) as error:
            return error.errno == errno.EINVAL
        return False

    return is_refused("none") and not is_refused(demuxers)


def _open(file: Any, demuxers: str = f"{_WITH_HEADER},{_BARE_FRAMES}") -> av.container.InputContainer:
    file.seek(0)
    return av.open(file, "r", container_options={"format_whitelist": demuxers}, **_ANY_TAGS)


def ends_by(file: Any, seconds: float) -> bool:
    """Returns whether the packets surely hold no more than `seconds` and an encoder's padding. It decodes nothing."""
    total = longest = 0.0
    try:
        with _open(file) as container:
            if _is_mp3_of_unknown_length(container):
                return False
            for packet in container.demux(audio=0):
                duration = float((packet.duration or 0) * (packet.time_base or 0))
                total, longest = total + duration, max(longest, duration)
    except (av.FFmpegError, IndexError):
        return False
    return total <= seconds + 3 * longest


def _is_mp3_of_unknown_length(container: av.container.InputContainer) -> bool:
    """Returns whether this is an MP3 with no Xing header.

    One that has that header states its length, and starts after its encoder's delay.
    """
    return container.format.name == "mp3" and not container.streams.audio[0].start_time


def decode(file: Any, name: str, *, is_cut_off: bool = False) -> Decoded:
    """Opens the first sound track, to be read to the file's end.

    `is_cut_off` says that the caller has found the file to be cut off.
    """
    try:
        track = _Track(_open(file), name)
        frames = track.frames()
        # The container's own rate and channels can be wrong, as for HE-AAC.
        first = next(frames)
    except (av.FFmpegError, IndexError, StopIteration):
        raise MelError(f"{name} is damaged, has no sound, or is of a rare format. Export it again, as WAV.") from None

    def blocks() -> Iterator[np.ndarray]:
        count = 0
        # Files that were joined end to end may differ in rate and channels. All get those of the first.
        for _, part in itertools.groupby(itertools.chain([first], frames), _sample_format):
            to_float = av.AudioResampler("flt", first.layout, first.sample_rate, _BLOCK_SAMPLES)
            for frame in itertools.chain(part, [None]):
                for block in to_float.resample(frame):
                    count += block.samples
                    yield block.to_ndarray().reshape(block.samples, -1)
        if is_cut_off or track.is_damaged:
            warn_of_damage(name, count / first.sample_rate)

    return Decoded(first.sample_rate, len(first.layout.channels), blocks())


def refuse_holes(file: Any, name: str) -> None:
    """Decodes the file only to raise if its audio goes on after a damaged part."""
    with suppress(av.FFmpegError, IndexError):
        deque(_Track(_open(file), name).frames(), maxlen=0)


def _sample_format(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


class _Track:
    def __init__(self, container: av.container.InputContainer, name: str) -> None:
        self._container, self._stream, self._name = container, container.streams.audio[0], name
        self.is_damaged = False
        self._is_exact = self._stream.codec_context is not None and self._stream.codec_context.name == "flac"
        if self._is_exact:
            # Otherwise a frame whose checksum is wrong is decoded all the same.
            self._stream.codec_context.options = {"err_detect": "crccheck+explode"}

    def frames(self) -> Iterator[av.AudioFrame]:
        stored, decoded, reached = self._stored_seconds(), 0.0, 0.0
        next_time = math.inf
        with self._container:
            for packet in self._packets():
                was_damaged = self.is_damaged
                for frame in self._decoded(packet):
                    slack = (frame.samples / 2 if self._is_exact else _SLACK_SAMPLES) / frame.sample_rate
                    # A stream that was picked up in the middle may begin with a packet that cannot be decoded.
                    if decoded and packet.size and (was_damaged or (frame.time or 0) > next_time + slack):
                        raise has_a_hole(self._name, decoded)
                    self.is_damaged &= bool(decoded)
                    next_time = (next_time if frame.time is None else frame.time) + frame.samples / frame.sample_rate
                    decoded += frame.samples / frame.sample_rate
                    reached = max(decoded, frame.time or 0) + _SLACK_SAMPLES / frame.sample_rate
                    frame.pts = None
                    yield frame
        self.is_damaged |= reached < stored

    def _packets(self) -> Iterator[Any]:
        try:
            yield from self._container.demux(self._stream)
        except av.error.PatchWelcomeError:
            raise MelError(
                f"{self._name} chains recordings that differ in rate, channels or codec. Give each as its own file."
            ) from None
        except av.FFmpegError:
            self.is_damaged = True

    def _decoded(self, packet: Any) -> list[av.AudioFrame]:
        self.is_damaged |= packet.is_corrupt
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            # Where MP3 files were joined, the tags between them come as a packet.
            self.is_damaged |= not bytes(packet).startswith((b"ID3", b"TAG", b"APETAGEX"))
            return []

    def _stored_seconds(self) -> float:
        """Returns the length that the file says it has, or 0."""
        stream, kind = self._stream, self._container.format.name.partition(",")[0]
        if kind not in _WITH_LENGTH or _is_mp3_of_unknown_length(self._container):
            return 0.0
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return (self._container.duration or 0) / av.time_base if len(self._container.streams) == 1 else 0.0
