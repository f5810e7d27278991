"""The base install has no TensorFlow, matplotlib or tflite-micro. `.ci/wheel` tries a real one."""

import json
import os
import re

import numpy as np
import pytest
import soundfile

from tests import classifiers
from tests.corpus import CLIPS, make_corpus, records
from tests.support import cli, model, voice
from tflite_mel import Extractor, Spec, preset


@pytest.fixture
def run(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.modules.update(dict.fromkeys(['tensorflow', 'keras', 'matplotlib', 'tflite_micro']))\n"
    )
    soundfile.write(tmp_path / "a.wav", voice(64000), 16000, "FLOAT")

    def run(*arguments):
        result = cli(*arguments, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(tmp_path)})
        assert result.returncode == 0, result.stderr
        return result

    return run


def test_convert_calibrate_verify_and_export(run, tmp_path):
    options = ["--seconds", 1, "--precision", "int16x8", "--output-type", "int8", "--calibration", "a.wav"]
    assert "against the NumPy reference" in run("convert", "yamnet", *options, "-o", "m.tflite").stdout
    assert json.loads(run("verify", "m.tflite", "--json").stdout)["reference"] == "the NumPy reference"
    assert "generous estimate" in run("export-c", "m.tflite", "-o", "c").stderr
    assert re.search(r"not a measurement.*ARENA_BYTES \d+", (tmp_path / "c/mel_model.h").read_text(), re.DOTALL)


def test_match(run, tmp_path):
    np.save(tmp_path / "f.npy", Extractor(model("yamnet"))(voice(64000)))
    run("match", "a.wav", "f.npy", "-o", "spec.yaml")
    assert Spec.load(tmp_path / "spec.yaml").mel == preset("yamnet").mel


def test_join(run, tmp_path):
    classifiers.front().save(tmp_path / "m.tflite")
    (tmp_path / "c.tflite").write_bytes(classifiers.tflite_classifier())
    run("join", "m.tflite", "c.tflite", "-o", "joined.tflite")
    assert Extractor(tmp_path / "joined.tflite")(voice(999)).shape == (len(classifiers.LABELS),)


def test_dataset(run, tmp_path):
    run("dataset", make_corpus(tmp_path), "--workers", 2)
    assert len(records(tmp_path / "out")) == len(CLIPS)
