"""`extract` and `dataset` cover all of a recording, and say how."""

import json
import re
from pathlib import Path

import librosa
import numpy as np
import pytest
import soundfile

from tests.cli.calling import run, succeeds
from tests.corpus import records
from tests.live.models import projected, projection
from tests.support import assert_same_in_range, model, voice
from tflite_mel import Extractor, preset
from tflite_mel.converters import join
from tflite_mel.data import read_audio
from tflite_mel.reference.driver import reference_features

AUDIO = voice(20000)
CUT = preset("whisper").replace({"waveform.samples": 8000})
CLIPS = np.stack([reference_features(AUDIO[start:], CUT) for start in (0, 8000, 16000)])


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("long.wav", AUDIO, 16000)
    soundfile.write("short.wav", AUDIO[:8000], 16000)


def extracted(converted, arguments):
    converted.save("m.tflite")
    text = succeeds(f"extract m.tflite -o f.npy {arguments}")
    return np.load("f.npy"), text


@pytest.mark.parametrize("options", [{}, {"samples": 16000}])
def test_extract_covers_what_the_spec_cuts(options):
    features, text = extracted(model(CUT, **options), "long.wav")
    assert_same_in_range(features, CLIPS)
    assert "3 clips, one every 0.5 s" in text
    for arguments in ("long.wav --first-clip", "short.wav"):
        features, text = extracted(model(CUT, **options), arguments)
        assert_same_in_range(features, CLIPS[:1] if options else CLIPS[0])
        assert "clips" not in text


def test_both_commands_say_so_where_each_clip_is_covered_whole():
    features, text = extracted(model(CUT, samples=8000), "long.wav")
    assert_same_in_range(features, CLIPS)
    assert "3 clips, one every 0.5 s" in text
    assert "1 long recordings, into a clip every 0.5 s" in dataset(model="m.tflite")[1]


def test_extract_says_what_fills_no_patch():
    _, text = extracted(model("vggish-input"), "long.wav")
    assert "leaves out its last 0.28 s" in text


def test_extract_runs_a_joined_model_of_any_length_with_its_bands_first():
    joined = join(model(CUT), projection((1, 80, 50), 5))
    for arguments, expected in (("short.wav", projected(CLIPS[0], 5)), ("long.wav", [projected(x, 5) for x in CLIPS])):
        np.testing.assert_allclose(extracted(joined, arguments)[0], expected, atol=1e-3)


@pytest.mark.parametrize("flags", ["yamnet", "yamnet --input-rate 44100", "yamnet-input", "whisper", "nemo"])
def test_the_advice_for_live_frames_works(flags):
    succeeds(f"convert {flags} -o m.tflite")
    [advice] = re.findall(r"convert the model again with (.+)\.", succeeds("extract m.tflite long.wav -o -"))
    succeeds(f"convert {flags} {advice} -o m.tflite")


def dataset(flags="", **keys):
    Path("p.yaml").write_text(json.dumps({"data_files": "*.wav", "output_dir": "out", **keys}))
    text = succeeds(f"dataset p.yaml --workers 1 {flags}")
    return {record["id"]: record for record in records(Path("out"))}, text


@pytest.mark.parametrize("source", ["spec", "model"])
def test_dataset_and_read_audio_cover_what_the_spec_cuts(source):
    model(CUT, samples=16000).save("m.tflite")
    keys = {"spec": CUT.to_dict()} if source == "spec" else {"model": "m.tflite"}
    found, text = dataset(**keys)
    assert list(found) == ["long.wav@0", "long.wav@0.5", "long.wav@1", "short.wav"]
    assert [record["frames"] for record in found.values()] == [50, 50, 25, 50]
    assert "1 long recordings, into a clip every 0.5 s" in text
    live = {example["id"].decode(): example for example in read_audio("p.yaml").as_numpy_iterator()}
    for examples in (found, live):
        assert_same_in_range(np.stack([examples[name]["features"] for name in found]), CLIPS[[0, 1, 2, 0]])

    assert "another first_clip" in run("dataset p.yaml --first-clip").text
    found, _ = dataset("--first-clip --force", **keys)
    assert list(found) == ["long.wav", "short.wav"]
    assert_same_in_range(found["long.wav"]["features"], CLIPS[0])


def test_a_released_run_that_dropped_audio_is_mended_when_it_resumes():
    dataset("--first-clip", spec=CUT.to_dict())
    for name, key in (("run", "first_clip"), ("00000", "cut_recordings")):
        receipt = json.loads((path := Path(f"out/receipts/{name}.json")).read_text())
        del receipt[key]
        path.write_text(json.dumps(receipt))
    assert len(dataset(spec=CUT.to_dict())[0]) == 4


@pytest.mark.parametrize("options", [{"input_rate": 48000}, {"channels": 2}, {"input_rate": 44100, "channels": 2}])
def test_dataset_and_read_audio_feed_a_model_its_own_format(options):
    (converted := model("yamnet", **options)).save("m.tflite")
    audio = librosa.resample(AUDIO, orig_sr=16000, target_sr=options.get("input_rate", 16000))
    expected = Extractor(converted)(np.stack([audio] * options.get("channels", 1), 1))
    record = dataset(model="m.tflite")[0]["long.wav"]
    for example in (record, next(read_audio("p.yaml").as_numpy_iterator())):
        assert (len(example["features"]), example["frames"]) == (123, 123)
        assert_same_in_range(example["features"], expected)
