"""Chooses a file's decoder, by its content and not by its name.

libsndfile reads what it can read whole, since that gives librosa's samples. FFmpeg reads the rest.
"""

import io
import os
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np
import soundfile

from tflite_mel.audio import wav
from tflite_mel.audio.decoded import Decoded, Unnamed, holds_several, warn_of_damage
from tflite_mel.audio.pcm import BLOCK_BYTES, Pcm, chunks
from tflite_mel.errors import MelError, require, warn

#: A pipe's format is looked for this far, which is past all but the largest cover pictures.
_PROBE_BYTES = 1 << 21
#: libsndfile stops at the length that these state or that it guesses, although more may follow. FLAC is lossless,
#: so FFmpeg gives the same samples and may as well read all of it.
_MAY_STOP_EARLY = ("MP3", "OGG", "FLAC")
_SIZED_HEADERS = [
    re.compile(header, re.DOTALL)
    for header in (
        rb"RIFF....WAVE",
        rb"RF64....WAVE",
        rb"FORM....AIF",
        rb"\.snd\0\0\0",
        rb"caff\0\x01\0\0",
        rb"ftyp(?<=\0\0\0.ftyp)",
    )
]


def decode(file: BinaryIO, name: str, raw: Pcm | None) -> Decoded:
    """`raw` is the format of the samples if the file turns out to have no header."""
    if not file.seekable():
        return _decode_pipe(file, name, raw)
    layout = wav.survey(file)
    if layout and layout.missing_bytes:
        warn(f"{name} is cut off: {layout.missing_bytes:,} bytes of audio are missing. The rest was read.")
    if layout and layout.pcm:
        file.seek(layout.data_start)
        return _decode_pcm(wav.samples_in(file, name, layout.pcm, layout.data_bytes), name, layout.pcm, is_sized=True)
    if layout and layout.size_unknown and layout.data_start + layout.data_bytes >= 2**32:
        raise MelError(f"{name} is over 4 GB, which a WAV header cannot describe. Split it, or convert it to FLAC.")
    if _is_several_files(file):
        raise holds_several(name)
    if layout and not layout.size_unknown:
        file.seek(layout.data_start + layout.data_bytes)
        if not wav.is_only_trailer(file.read(BLOCK_BYTES)):
            raise MelError(
                f"{name} holds more than the size in its header says. Save all of it with: "
                "ffmpeg -ignore_length 1 -i FILE whole.wav"
            )
    if raw and not layout and not _ffmpeg().recognises(Unnamed(file)):
        file.seek(0)
        return _decode_pcm(chunks(file), name, raw)
    file.seek(0)
    return _decode_file(Unnamed(wav.WithTrueSizes(file, layout) if layout and layout.size_unknown else file), name)


def is_audio_file(content: bytes) -> bool:
    """Whether these bytes are a file of some format, and not headerless samples."""
    return content[:4] + content[8:12] == b"RIFFWAVE" or _ffmpeg().recognises(Unnamed(io.BytesIO(content)))


def _ffmpeg() -> ModuleType:
    """Imported on first use, so that reading WAV does not wait for it."""
    return require("tflite_mel.audio.ffmpeg", extra="", purpose="Reading compressed audio")


def _decode_file(file: Any, name: str) -> Decoded:
    is_cut_off = _is_unfinished_ogg(file)
    sound = _open_with_libsndfile(file)
    if sound is not None and sound.format not in _MAY_STOP_EARLY:
        return _decode_with_libsndfile(sound, file, name, is_cut_off)
    if sound is not None and sound.format != "FLAC" and _ffmpeg().ends_by(file, sound.frames / sound.samplerate):
        file.seek(0)
        return _decode_with_libsndfile(_Sequential(file), file, name, is_cut_off)
    if _ffmpeg().recognises(file):
        return _ffmpeg().decode(file, name, is_cut_off=is_cut_off)
    raise MelError(
        f"{name} is not audio that can be read. Use WAV, FLAC, Ogg, MP3, M4A or WebM. "
        "For headerless PCM, give its format, as in --raw s16_le:16000."
    )


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        """soundfile otherwise seeks after every read, which not every codec can do exactly."""
        return False


def _open_with_libsndfile(file: Any) -> soundfile.SoundFile | None:
    try:
        return _Sequential(file)
    except soundfile.LibsndfileError:
        return None


def _decode_with_libsndfile(sound: soundfile.SoundFile, file: Any, name: str, is_cut_off: bool) -> Decoded:
    def blocks() -> Iterator[np.ndarray]:
        count, is_damaged = 0, is_cut_off or _overstates_its_size(sound)
        with sound:
            try:
                while len(block := sound.read(max(1, BLOCK_BYTES // 4 // sound.channels), "float32", always_2d=True)):
                    count += len(block)
                    yield block
            except soundfile.LibsndfileError:
                is_damaged = True
            if is_damaged or count < sound.frames < 2**62:
                if sound.format in _MAY_STOP_EARLY:
                    # libsndfile does not say where the loss was.
                    _ffmpeg().refuse_holes(file, name)
                warn_of_damage(name, count / sound.samplerate)

    return Decoded(sound.samplerate, sound.channels, blocks())


def _is_several_files(file: Any) -> bool:
    """Whether the header comes again further on, in a format whose decoders stop at the first file's end."""
    file.seek(0)
    start = file.read(12)
    if not (header := next((each for each in _SIZED_HEADERS if each.search(start)), None)):
        return False
    overlap = b""
    while block := file.read(BLOCK_BYTES):
        if header.search(overlap + block):
            return True
        overlap = block[-12:]
    return False


def _overstates_its_size(sound: soundfile.SoundFile) -> bool:
    """libsndfile shortens a cut-off AIFF, RF64, W64 or AU to what is there, and says so only in its log."""
    sizes = re.findall(r"(?:SSND|BODY|Data Size|Riff size|riff|data) *: (\d+) \(should be (\d+)\)", sound.extra_info)
    is_short = any(int(stated) > int(present) + 1 and not wav.is_placeholder(int(stated)) for stated, present in sizes)
    return is_short and sound.format not in ("WAV", "WAVEX")


def _is_unfinished_ogg(file: Any) -> bool:
    """Whether the last page is cut, or not marked as the stream's end. Neither library tells."""
    file.seek(0)
    is_ogg = file.read(4) == b"OggS"
    file.seek(max(0, file.seek(0, os.SEEK_END) - 70_000 * is_ogg))
    page = b"OggS\0" + file.read(70_000).rpartition(b"OggS\0")[2]
    file.seek(0)
    return is_ogg and not (len(page) > 27 and page[5] & 4 and len(page) >= 27 + page[26] + sum(page[27:][: page[26]]))


def _decode_pipe(pipe: BinaryIO, name: str, raw: Pcm | None) -> Decoded:
    start = pipe.read(4)
    if start == b"RIFF":
        pcm, size = wav.read_piped_header(pipe, name)
        return _decode_pcm(wav.samples_in(pipe, name, pcm, size), name, pcm, is_sized=size is not None)
    if not raw:
        raise MelError(f"{name} is a pipe, which can carry only WAV or raw PCM. For raw PCM, give --raw FORMAT.")
    return _decode_pcm(_headerless(chunks(pipe, start=start), name), name, raw)


def _headerless(pieces: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Live audio cannot wait until its format is certain, so the start is looked at again as it grows."""
    start, looked_at = b"", 0

    def refuse_a_file() -> None:
        if is_audio_file(start):
            raise MelError(
                f"{name} carries an audio file that is not WAV, and a pipe can carry only WAV or raw PCM. "
                "Give the file's name, or decode it on the way: ffmpeg -i - -f wav -"
            )

    for chunk in pieces:
        if looked_at < _PROBE_BYTES and len(start := start + chunk) >= min(2 * looked_at, _PROBE_BYTES):
            refuse_a_file()
            looked_at = len(start)
        yield chunk
    if looked_at < len(start):
        refuse_a_file()


def _decode_pcm(pieces: Iterator[bytes], name: str, pcm: Pcm, *, is_sized: bool = False) -> Decoded:
    def blocks() -> Iterator[np.ndarray]:
        rest = b""
        for chunk in pieces:
            data = rest + chunk
            whole = len(data) - len(data) % pcm.frame_bytes
            rest = data[whole:]
            yield pcm.decode(data[:whole])
        if rest and not is_sized:
            warn(f"{name} ends in the middle of a sample. Is its format really {pcm.encoding}?")

    return Decoded(pcm.sample_rate, pcm.channels, blocks())
