"""Audio is read whole or refused. None is dropped, and none comes too early, without a word."""

import io
import struct

import numpy as np
import pytest
import soundfile

from tests.encoding import Pipe, encoded
from tests.support import voice
from tflite_mel import MelError, MelWarning
from tflite_mel.audio import containers
from tflite_mel.audio.loader import mono_blocks

AUDIO, OTHER = voice(160000) / 2, voice(9001, 1)
pytestmark = pytest.mark.filterwarnings("error::tflite_mel.MelWarning")


def load(content, opened=io.BytesIO):
    return np.concatenate(list(mono_blocks(opened(content), "it", 16000)))


def saved(audio, kind="WAV", subtype=None, rate=16000):
    soundfile.write(file := io.BytesIO(), audio, rate, subtype, format=kind)
    return file.getvalue()


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


@pytest.mark.parametrize("suffix", ["flac", "FLAC", "OGG", "MP3", "opus", "webm", "m4a", "aac"])
@pytest.mark.parametrize("share", [10, 300])
def test_a_damaged_middle_is_refused(suffix, share):
    content = saved(AUDIO, suffix) if suffix.isupper() else encoded(AUDIO, suffix)
    middle, size = len(content) // 2, max(400, len(content) // share)
    with pytest.raises(MelError, match=r"damaged at [3-5]\.\d\d s"):
        load(content[:middle] + bytes(size) + content[middle + size :])


@pytest.mark.parametrize("opened", [io.BytesIO, Pipe])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
class TestWav:
    def test_files_that_were_joined(self, opened, subtype):
        files = [saved(audio, subtype=subtype) for audio in (OTHER, AUDIO[:100], OTHER)]
        expected = np.concatenate([soundfile.read(io.BytesIO(file))[0] for file in files])
        np.testing.assert_array_equal(load(files[0] + chunk(b"LIST", b"INFOx") + files[1] + files[2], opened), expected)

    def test_audio_past_the_stated_size(self, opened, subtype):
        whole, start = saved(OTHER[:9000], subtype=subtype), saved(OTHER[:3000], subtype=subtype)
        with pytest.warns(MelWarning, match="more than the size in its header"):
            got = load(start + whole[len(start) :], opened)
        np.testing.assert_array_equal(got, soundfile.read(io.BytesIO(whole))[0])

    @pytest.mark.parametrize(
        "trailer", [chunk(b"LIST", b"INFO" * 9) + chunk(b"id3 ", b"x"), b"TAG" + bytes(125), b"ID3\4\0" * 9, bytes(500)]
    )
    def test_tags_and_padding_are_no_audio(self, opened, subtype, trailer):
        assert len(load(saved(OTHER, subtype=subtype) + trailer, opened)) == len(OTHER)


@pytest.mark.parametrize(
    "files",
    [
        lambda: [saved(OTHER), saved(OTHER, rate=8000)],
        lambda: [saved(OTHER, subtype="ULAW")] * 2,
        lambda: [encoded(OTHER, "m4a")] * 2,
        *(lambda kind=kind: [saved(OTHER, kind)] * 2 for kind in ("AIFF", "AU", "CAF", "RF64")),
    ],
)
def test_joined_files_that_cannot_be_read_whole_are_refused(files):
    with pytest.raises(MelError, match="several files joined"):
        load(b"".join(files()))


def test_a_compressed_wav_with_audio_past_its_size_is_refused():
    content = saved(OTHER, subtype="ULAW")
    assert len(load(content + chunk(b"LIST", b"INFO" * 9))) == len(OTHER)
    with pytest.raises(MelError, match="more than the size in its header"):
        load(content + content[-5000:])


@pytest.mark.parametrize("opened", [io.BytesIO, Pipe])
@pytest.mark.parametrize("size", [0, 0xFFFFFFFF])
@pytest.mark.parametrize("samples", [9001, 32766])
def test_a_second_header_after_a_wav_of_unknown_size_is_not_read_as_audio(opened, size, samples):
    first = bytearray(saved(AUDIO[:samples]))
    first[4:8] = first[40:44] = struct.pack("<I", size)
    with pytest.raises(MelError, match="several files joined"):
        load(bytes(first) + saved(OTHER), opened)


@pytest.mark.parametrize("subtype", ["ULAW", "MS_ADPCM"])
def test_a_compressed_wav_of_unknown_size_gives_libsndfiles_samples(subtype):
    content = bytearray(whole := saved(OTHER[:9000], subtype=subtype))
    start = content.index(b"data") + 4
    content[4:8] = content[start : start + 4] = bytes(4)
    np.testing.assert_array_equal(load(content), soundfile.read(io.BytesIO(whole))[0])


@pytest.mark.parametrize("suffix", ["m4a", "aiff", "au"])
def test_a_whole_file_is_not_read_through_to_look_for_a_second(suffix):
    class Counted(io.BytesIO):
        def read(self, size=-1):
            sizes.append(len(data := super().read(size)))
            return data

        read1 = read

    sizes = []
    assert not containers.is_cut_off(Counted(encoded(AUDIO, suffix)), "it")
    assert 0 < sum(sizes) < 200
