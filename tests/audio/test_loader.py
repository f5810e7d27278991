import contextlib
import logging
import os
import struct
from pathlib import Path

import av
import librosa
import numpy as np
import pytest
import soundfile

from tests.support import voice
from tflite_mel import MelError, MelWarning, load_audio

AUDIO = voice(48000)
PCM = (AUDIO * 32768).astype("<i2")
pytestmark = pytest.mark.filterwarnings("error::tflite_mel.MelWarning")


def written(path, audio=AUDIO, rate=16000, **options):
    soundfile.write(path, audio, rate, **options)
    return path


@pytest.mark.parametrize(
    ("kind", "subtype", "error"),
    [("WAV", "PCM_U8", 2**-7), ("WAV", "PCM_16", 0), ("WAVEX", "PCM_24", 0), ("WAV", "PCM_32", 0), ("RF64", "FLOAT", 0),
     ("WAV", "DOUBLE", 0), ("FLAC", "PCM_16", 0), ("OGG", "VORBIS", 0.15), ("MP3", "MPEG_LAYER_III", 0.15)],
)  # fmt: skip
@pytest.mark.parametrize("name", ["née à Zürich.RAW", "clip.wav"])
def test_a_file_is_read_by_its_content(tmp_path, kind, subtype, error, name):
    path = written(tmp_path / "file", format=kind, subtype=subtype).rename(tmp_path / name)
    got = load_audio(path, sample_rate=16000)
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, AUDIO, atol=error, rtol=0)
    np.testing.assert_allclose(got, soundfile.read(path.rename(tmp_path / "file"))[0], atol=1e-6)


def test_m4a(tmp_path):
    with av.open(tmp_path / "clip.m4a", "w") as container:
        stream = container.add_stream("aac", rate=16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(AUDIO[None], "fltp", "mono")
        frame.sample_rate, frame.pts = 16000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    assert np.corrcoef(load_audio(tmp_path / "clip.m4a", 16000)[:48000], AUDIO)[0, 1] > 0.99


@pytest.mark.parametrize("rate", [8000, 22050, 44100])
def test_resampling_and_mixing_are_librosas_and_are_reported(tmp_path, rate, caplog):
    path = written(tmp_path / "a.wav", np.c_[AUDIO[:40001], voice(40001, 1)], rate)
    with caplog.at_level(logging.INFO, "tflite_mel"):
        np.testing.assert_allclose(load_audio(path, 16000), librosa.load(path, sr=16000)[0], atol=2e-6)
    assert f"resampled from {rate} to 16000" in caplog.text
    assert "2 channels" in caplog.text
    np.testing.assert_array_equal(load_audio(path, rate, channel=1), voice(40001, 1))


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFFFFF])
def test_a_wav_whose_sizes_were_never_written(tmp_path, size):
    content = bytearray(written(path := tmp_path / "a.wav").read_bytes())
    content[4:8] = content[40:44] = struct.pack("<I", size)
    path.write_bytes(content)
    np.testing.assert_array_equal(load_audio(path, 16000), AUDIO)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_a_cut_off_file_gives_its_start_and_a_warning(tmp_path, suffix):
    whole = load_audio(path := written(tmp_path / f"a.{suffix}", np.tile(AUDIO, 3)), 16000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.warns(MelWarning, match="cut off"):
        got = load_audio(path, 16000)
    assert len(whole) / 3 < len(got) < len(whole)
    np.testing.assert_allclose(got[:-2000], whole[: len(got) - 2000], atol=1e-6)


@pytest.mark.parametrize(
    ("raw", "data"),
    [
        ("S16_LE", PCM),
        ("s16_be:16000", PCM.astype(">i2")),
        ("s16_le:16000:2", np.repeat(PCM, 2)),
        ("s24_le", PCM.astype("<i4") << 8 & 0xFFFFFF),
        ("float_le", AUDIO),
    ],
)
def test_raw_pcm(tmp_path, raw, data):
    data.tofile(tmp_path / "a.pcm")
    np.testing.assert_array_equal(load_audio(tmp_path / "a.pcm", 16000, raw=raw), AUDIO)


def test_what_cannot_be_read_gets_a_clear_error(tmp_path):
    (tmp_path / "text.wav").write_text("hello")
    cases = {
        "No such file": (tmp_path / "missing.wav", {}),
        "Is a directory": (tmp_path, {}),
        "not audio": (tmp_path / "text.wav", {}),
        "no samples": (written(tmp_path / "empty.wav", AUDIO[:0]), {}),
        "nan at sample 48000": (written(tmp_path / "nan.wav", np.r_[AUDIO, np.nan], subtype="FLOAT"), {}),
        "no channel 1": (written(tmp_path / "mono.wav"), {"channel": 1}),
        "no raw format": (tmp_path / "mono.wav", {"raw": "mp3"}),
    }
    for message, (path, options) in cases.items():
        with pytest.raises(MelError, match=message):
            load_audio(path, 16000, **options)


# Part of a file's name, its first four interleaved samples, and the value of full scale.
HOUND = {
    "16bit": ([2, -3, 5, -7], 2**15),
    "8bit": ([19, -53, 89, -127], 2**7),
    "24bit-192kHz": ([-17, 4194319, -6291437, 8355817], 2**23),
    "24bit-4byte": ([-96, 23052, 8388607, -8360672], 2**23),
    "32bit": ([19, -229373, 33587161, -2147483497], 2**31),
    "nonstandard-02": ([19, -229373, 33587161, -2147483497], 2**31),
    "ieeefloat": ([2, 3, -16411, 1019], 1),
}


@pytest.mark.wav_samples
@pytest.mark.parametrize("kind", HOUND)
def test_unusual_wav_headers(kind):
    paths = list(Path(os.environ["TFLITE_MEL_WAV_SAMPLES"]).glob(f"*{kind}*.wav"))
    assert paths
    for path in paths:
        channels, rate = struct.unpack_from("<HI", path.read_bytes(), 22)
        # One file holds floats far over full scale, which rightly get a warning.
        with pytest.warns(MelWarning, match="peaks at 16411") if kind == "ieeefloat" else contextlib.nullcontext():
            got = np.stack([load_audio(path, rate, channel=channel) for channel in range(channels)], 1).ravel()[:4]
        np.testing.assert_allclose(got, np.divide(*HOUND[kind]), rtol=1e-6)
