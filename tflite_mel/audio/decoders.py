"""Chooses a file's decoder, by its content and not by its name.

Plain samples are read here, since they may come live from a pipe. libsndfile reads whatever else it can read whole,
since that gives librosa's samples. FFmpeg reads the rest.
"""

import io
import os
from collections.abc import Iterator
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np
import soundfile

from tflite_mel.audio import containers, wav
from tflite_mel.audio.decoded import Decoded, Unnamed, warn_of_damage
from tflite_mel.audio.pcm import BLOCK_BYTES, Pcm, chunks
from tflite_mel.errors import MelError, require, warn

#: A pipe's format is looked for this far, which is past all but the largest cover pictures.
_PROBE_BYTES = 1 << 21
#: libsndfile stops at the length that these state or that it guesses, although more may follow. FLAC is lossless,
#: so FFmpeg gives the same samples and may as well read all of it.
_MAY_STOP_EARLY = ("MP3", "OGG", "FLAC")


def decode(file: BinaryIO, name: str, raw: Pcm | None) -> Decoded:
    """Opens a file or a pipe. `raw` is the format of the samples if they turn out to have no header."""
    if not file.seekable():
        return _decode_pipe(file, name, raw)
    total = file.seek(0, os.SEEK_END)
    file.seek(0)
    if header := wav.read_header(file, total=total):
        return _decode_wav(file, name, header, total)
    is_cut_off = containers.is_cut_off(file, name)
    if raw and not _ffmpeg().recognises(Unnamed(file)):
        file.seek(0)
        return _decode_pcm(chunks(file), name, raw)
    return _decode_file(Unnamed(file), name, is_cut_off)


def is_audio_file(content: bytes) -> bool:
    """Returns whether these bytes are a file of some format, and not headerless samples."""
    return bool(containers.WAV_HEADER.match(content)) or _ffmpeg().recognises(Unnamed(io.BytesIO(content)))


def _ffmpeg() -> ModuleType:
    """Imports the FFmpeg decoder on first use, so that reading WAV does not wait for it."""
    return require("tflite_mel.audio.ffmpeg", extra="", purpose="Reading compressed audio")


def _decode_wav(file: BinaryIO, name: str, header: wav.Header, total: int) -> Decoded:
    """Opens a WAV file whose header has just been read."""
    start = file.tell()
    if header.size and (missing := start + header.size - total) > 0:
        warn(f"{name} is cut off: {missing:,} bytes of audio are missing. The rest was read.")
    if header.pcm:
        return _decode_pcm(wav.samples_in(file, name, header), name, header.pcm, is_sized=True)
    containers.is_cut_off(file, name)  # This refuses joined files. The samples' own size has told of a cut.
    if header.size is None:
        if total >= 2**32:
            raise MelError(f"{name} is over 4 GB, which a WAV header cannot describe. Split it, or convert it to FLAC.")
        return _decode_file(wav.WithTrueSizes(file, start, total), name, is_cut_off=False)
    file.seek(start + header.size)
    if not wav.is_only_trailer(file.read(BLOCK_BYTES)):
        raise MelError(
            f"{name} holds more than the size in its header says. Save all of it with: "
            "ffmpeg -ignore_length 1 -i FILE whole.wav"
        )
    return _decode_file(Unnamed(file), name, is_cut_off=False)


def _decode_file(file: Any, name: str, is_cut_off: bool) -> Decoded:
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
        """Returns False, since soundfile otherwise seeks after every read, which not every codec can do exactly."""
        return False


def _open_with_libsndfile(file: Any) -> soundfile.SoundFile | None:
    file.seek(0)
    try:
        return _Sequential(file)
    except soundfile.LibsndfileError:
        return None


def _decode_with_libsndfile(sound: soundfile.SoundFile, file: Any, name: str, is_cut_off: bool) -> Decoded:
    def blocks() -> Iterator[np.ndarray]:
        count, is_damaged = 0, is_cut_off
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


def _decode_pipe(pipe: BinaryIO, name: str, raw: Pcm | None) -> Decoded:
    start = pipe.read(4)
    if start == b"RIFF":
        header = wav.read_header(pipe, start)
        if not (header and header.pcm):
            raise MelError(f"{name} starts like a WAV file, but not one of plain PCM or float32 samples.")
        return _decode_pcm(wav.samples_in(pipe, name, header), name, header.pcm, is_sized=header.size is not None)
    if not raw:
        raise MelError(f"{name} is a pipe, which can carry only WAV or raw PCM. For raw PCM, give --raw FORMAT.")
    return _decode_pcm(_headerless(chunks(pipe, start=start), name), name, raw)


def _headerless(pieces: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Yields a pipe's `pieces`, and raises if they turn out to be an audio file.

    Live audio cannot wait until its format is certain, so the start is looked at again as it grows.
    """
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
