"""Without --force, a command replaces only its own kind of output, and in a folder only an equal result."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
import tensorflow as tf

from tests.cli.calling import run, succeeds
from tests.corpus import files_of
from tests.foreign.models import classified, converted
from tests.live.models import projection
from tests.support import model, voice
from tflite_mel import Extractor, MelError, preset

COMMANDS = {
    "m.tflite": "convert yamnet -o {}",
    "spec.yaml": "convert yamnet -o other.tflite --spec-out {}",
    "joined.tflite": "join front.tflite classifier.tflite -o {}",
    "replaced.tflite": "replace theirs.tflite --sample-rate 16000 -o {}",
    "found.json": "match a.wav a.npy -o {}",
    "f.npy": "extract any.tflite a.wav -o {}",
    "plot.png": "extract any.tflite a.wav --plot {}",
    "plot.jpg": "extract any.tflite a.wav --plot {}",
    "plot.svg": "extract any.tflite a.wav --plot {}",
    "plot.pdf": "extract any.tflite a.wav --plot {}",
    "page.html": "verify front.tflite a.wav --report {}",
}


@functools.cache
def someone_elses_model():
    return converted(lambda x: classified(tf.math.log(tf.abs(tf.signal.stft(x, 64, 32)) + 1)), [([1, 800],)])


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", voice(), 16000)
    np.save("a.npy", Extractor(model("yamnet"))(voice()))
    model("yamnet").save("any.tflite")
    model("yamnet", samples=4000).save("front.tflite")
    Path("classifier.tflite").write_bytes(projection((1, 23, 64), 5))
    Path("theirs.tflite").write_bytes(someone_elses_model())


def refused(line, message):
    before, result = files_of(Path()), run(line)
    assert (result.status, message in result.text) == (2, True), result.text
    assert files_of(Path()) == before


@pytest.mark.parametrize("name", COMMANDS)
def test_only_force_replaces_another_kind_and_then_the_command_runs_again(name):
    line = COMMANDS[name].format(name)
    Path(name).write_bytes(theirs := projection((1, 5), 2) if name.endswith("tflite") else b'{"mine": 1}')
    refused(line, "add --force")
    succeeds(f"{line} --force")
    assert Path(name).read_bytes() != theirs
    succeeds(line)


def test_one_commands_model_is_not_anothers_kind():
    succeeds(COMMANDS["joined.tflite"].format("joined.tflite"))
    refused("convert yamnet -o joined.tflite", "not a front end")
    refused(COMMANDS["joined.tflite"].format("any.tflite"), "not a model from join")
    refused(COMMANDS["replaced.tflite"].format("any.tflite"), "not a model from replace")
    succeeds("convert whisper -o any.tflite")


def test_a_hugging_face_config_is_no_spec():
    Path("config.json").write_text(json.dumps({"feature_extractor_type": "WhisperFeatureExtractor"}))
    refused("convert yamnet -o m.tflite --spec-out config.json", "not a Spec")


@pytest.mark.parametrize(
    "line",
    [
        "convert yamnet -o mel.pb",
        "convert yamnet -o b.WAV",
        "convert yamnet -o m.tflite --spec-out train.py",
        "join front.tflite classifier.tflite -o live.keras",
        "replace theirs.tflite -o model.pt",
        "match a.wav a.npy -o m.tflite",
        "export-c front.tflite -o mel.c",
    ],
)
def test_an_ending_of_another_format_is_refused_even_with_force(line):
    refused(f"{line} --force", "names another format")


@pytest.mark.parametrize("name", ["out.h5", "out.npz", "out.pkl", "out.json", "out.flac"])
def test_extract_makes_no_folder_that_looks_like_a_file(name):
    refused(f"extract any.tflite a.wav -o {name}", "a .npy file or a folder")
    assert not Path(name).exists()


def test_names_that_mean_no_format_are_free():
    succeeds("convert yamnet -o mel.v2")
    succeeds("extract mel.v2 a.wav -o run_0.5")
    assert Path("run_0.5/a.npy").exists()


def test_saving_from_python_refuses_another_formats_ending():
    for save in (lambda: model("yamnet").save("a.wav"), lambda: preset("yamnet").save("a.wav")):
        with pytest.raises(MelError, match="names another format"):
            save()


def test_force_never_replaces_an_input():
    refused("join front.tflite classifier.tflite -o classifier.tflite --force", "also an input")


def test_extract_keeps_the_results_of_other_recordings():
    Path("later").mkdir()
    soundfile.write("later/a.wav", voice(8000, 1), 16000)
    for _ in range(2):
        succeeds("extract any.tflite a.wav -o features")
    refused("extract any.tflite later/a.wav -o features", "add --force")
    succeeds("extract any.tflite later/a.wav -o features --force")
    assert len(np.load("features/a.npy")) == 48


@pytest.mark.filterwarnings("ignore:.*generous estimate")
@pytest.mark.parametrize("flag", ["", "--standalone"])
def test_export_c_keeps_a_file_that_differs(flag):
    for _ in range(2):
        succeeds(line := f"export-c front.tflite -o c {flag}")
    with next(Path("c").glob("*.c")).open("a") as file:
        file.write("/* mine */\n")
    refused(line, "add --force")
    succeeds(f"{line} --force")


def pipeline(spec="yamnet", **keys):
    Path("pipeline.yaml").write_text(json.dumps({"spec": spec, "data_files": "a.wav", "output_dir": ".", **keys}))
    return "dataset pipeline.yaml --workers 1"


@pytest.mark.parametrize("name", ["statistics.json", "normalized.yaml", "manifest.json", "train-00007.tfrecord"])
def test_dataset_keeps_the_users_files(name):
    Path(name).write_text("mine")
    refused(pipeline(), f"holds {name}")
    succeeds(f"{pipeline()} --force")
    succeeds(pipeline())
    assert Path("a.npy").exists()


def test_dataset_never_replaces_its_own_spec_or_says_to_delete_a_folder():
    succeeds(pipeline())
    refused(f"{pipeline('normalized.yaml')} --force", "normalized.yaml is also an input")
    refused(pipeline("whisper"), "another Spec. Change output_dir, or add --force")
    succeeds(f"{pipeline('whisper')} --force")
    assert json.loads(Path("manifest.json").read_text())["spec"] == preset("whisper").to_dict()


def test_dataset_keeps_an_edited_spec():
    succeeds(pipeline())
    Path("normalized.yaml").write_text(Path("normalized.yaml").read_text().replace("7500", "7000"))
    refused(pipeline(), "has been edited")
