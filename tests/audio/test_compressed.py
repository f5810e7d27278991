import io
import logging

import librosa
import numpy as np
import pytest
import scipy.signal
import soundfile

from tests.encoding import FORMATS, Pipe, encoded
from tests.support import recordings, voice
from tflite_mel import MelError, MelWarning, load_audio
from tflite_mel.audio.folders import files_in
from tflite_mel.audio.loader import mono_blocks

AUDIO, OTHER = voice(48000), voice(40000, 1)
pytestmark = pytest.mark.filterwarnings("error::tflite_mel.MelWarning")


@pytest.fixture
def load(tmp_path):
    def load(content, rate=16000, **options):
        (tmp_path / "file").write_bytes(content)
        return load_audio(tmp_path / "file", rate, **options)

    return load


def with_libsndfile(audio, kind, rate=16000):
    soundfile.write(file := io.BytesIO(), audio, rate, format=kind)
    return file.getvalue()


def assert_holds(got, *parts):
    """Each part is in it, whole. Encoders put a little silence around them."""
    assert 0 <= len(got) - sum(map(len, parts)) < 2500 * len(parts)
    for part in parts:
        start = scipy.signal.correlate(got, part, "valid").argmax()
        assert np.corrcoef(got[start:][: len(part)], part)[0, 1] > 0.9


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_is_read_whole_even_if_raw_is_given(load, suffix):
    assert_holds(load(content := encoded(AUDIO, suffix)), AUDIO)
    np.testing.assert_array_equal(load(content, raw="s16_le"), load(content))


@pytest.mark.parametrize("suffix", ["mp3", "webm", "flac", "oga", "au"])
def test_a_file_that_does_not_state_its_length(load, suffix):
    # From its first, large frames, a variable-rate MP3 seems shorter than it is.
    audio = np.r_[AUDIO[:8000], np.zeros(48000, np.float32), AUDIO]
    options = {"flags": "+qscale", "global_quality": "236"} if suffix == "mp3" else None
    assert_holds(load(encoded(audio, suffix, piped=True, options=options)), audio)


@pytest.mark.parametrize("suffix", ["mp3", "opus", "aac", "flac", "vorbis"])
def test_files_that_were_joined_end_to_end(load, suffix):
    files = [with_libsndfile(x, "OGG") if suffix == "vorbis" else encoded(x, suffix) for x in (AUDIO, OTHER)]
    assert_holds(load(b"".join(files)), AUDIO, OTHER)


def test_a_chain_that_cannot_be_read_whole_is_refused(load):
    with pytest.raises(MelError, match="chains recordings that differ"):
        load(with_libsndfile(AUDIO, "OGG") + with_libsndfile(OTHER, "OGG", 22050))


@pytest.mark.parametrize(("suffix", "rate"), [("mp3", 16000), ("mp3", 44100), ("opus", 16000), ("flac", 22050)])
def test_an_ordinary_file_gives_librosas_samples(load, tmp_path, suffix, rate):
    got = load(encoded(AUDIO, suffix, rate), rate)
    np.testing.assert_allclose(got, librosa.load(tmp_path / "file", sr=None)[0], atol=1e-5)


@pytest.mark.parametrize("kind", ["aiff", "RF64", "au", "w64", "caf", "webm", "oga", "opus"])
def test_a_cut_off_file_gets_a_warning(load, kind):
    audio = np.tile(AUDIO, 2)
    content = encoded(audio, kind) if kind in FORMATS else with_libsndfile(audio, kind)
    with pytest.warns(MelWarning, match="cut off"):
        got = load(content[: len(content) * 2 // 3 + 1])
    assert len(audio) / 3 < len(got) < len(audio)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_in_a_pipe_is_not_taken_for_raw_samples(suffix):
    with pytest.raises(MelError, match="not WAV"):
        list(mono_blocks(Pipe(encoded(AUDIO, suffix)), "The pipe", 16000, raw="s16_le"))


@pytest.mark.parametrize("gain", [1, 0.1, 0.001])
def test_raw_samples_are_not_taken_for_a_file(load, gain):
    for audio in recordings().values():
        # The first sample is an MP3 frame's sync word.
        pcm = np.r_[-1025, audio[:40000] * gain * 32000].astype("<i2")
        piped = np.concatenate(list(mono_blocks(Pipe(pcm.tobytes()), "The pipe", 16000, raw="s16_le")))
        np.testing.assert_array_equal(piped, pcm / 32768)
        with pytest.raises(MelError, match="not audio"):
            load(pcm.tobytes())


def test_a_playlist_is_not_followed(load, tmp_path):
    (tmp_path / "a.mp3").write_bytes(encoded(AUDIO, "mp3"))
    with pytest.raises(MelError, match="not audio"):
        load(f"ffconcat version 1.0\nfile {tmp_path}/a.mp3\n".encode())


def test_a_folder_gives_every_format_and_linked_folders_once_and_counts_the_rest(tmp_path, caplog):
    wanted = [*(f"in/a.{suffix}" for suffix in FORMATS), "in/sub/b.WAV"]
    for name in [*wanted, "far/c.wav", "beside.wav", "in/notes.txt", "in/sub/README", "in/.hidden.wav"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for link, target in {"in/link": "far", "in/again": "in/sub", "far/loop": "in", "in/up": "."}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    with caplog.at_level(logging.INFO, "tflite_mel"):
        assert files_in(tmp_path / "in") == sorted(tmp_path / name for name in [*wanted, "in/link/c.wav"])
    assert "passed over 2 other files" in caplog.text
