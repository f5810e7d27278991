import os
import runpy
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest

from tests.classifiers import LABELS, TONES, front, keras_classifier, tflite_classifier
from tests.support import ROOT, model
from tflite_mel import Extractor, load_audio
from tflite_mel.converters import join

pytestmark = pytest.mark.devices

CLASSIFY = """
import numpy as np
from mediapipe.tasks.python import BaseOptions, audio
from mediapipe.tasks.python.components.containers import AudioData

options = audio.AudioClassifierOptions(base_options=BaseOptions(model_asset_path="joined.tflite"), max_results=1)
with audio.AudioClassifier.create_from_options(options) as classifier:
    for tone in np.load("tones.npy"):
        [result] = classifier.classify(AudioData.create_from_array(tone, 16000))
        print(result.classifications[0].categories[0].category_name)
"""


@pytest.mark.parametrize("kind", ["keras", "uint8", "int8"])
def test_mediapipe_gives_the_right_labels(tmp_path, kind):
    classifier = keras_classifier() if kind == "keras" else tflite_classifier(dtype=kind)
    join(front(), classifier, labels=LABELS, output_type="float32" if kind == "int8" else None).save(
        tmp_path / "joined.tflite"
    )
    np.save(tmp_path / "tones.npy", TONES)
    # MediaPipe reports metrics to its makers, so it gets no network.
    offline = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    command = [*offline, ROOT / ".venv-devices/mediapipe/bin/python", "-c", CLASSIFY]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.split() == LABELS, result.stderr


def test_the_keyword_example_on_spoken_digits(tmp_path):
    with tarfile.open(os.environ["TFLITE_MEL_SPOKEN_DIGITS"]) as archive:
        archive.extractall(tmp_path / "clips", filter="data")
    results = runpy.run_path(str(ROOT / "examples/train_keywords.py"))["run"](tmp_path / "clips", tmp_path, epochs=6)
    keras_accuracy = results["Keras"][0]
    assert keras_accuracy >= 0.9
    assert [agreement for name, (_, agreement) in results.items() if name.startswith("float")] == [1, 1]
    integer_accuracies = [accuracy for name, (accuracy, _) in results.items() if name.startswith(("all-", "int8"))]
    assert integer_accuracies == pytest.approx([keras_accuracy] * 4, abs=0.01 + 1e-9)


@pytest.mark.parametrize("precision", ["float32", "int16x8"])
def test_mlperfs_own_classifier_joins_and_hears_yes(precision):
    front_end = model("mlperf-kws", seconds=1, precision=precision)
    joined = Extractor(join(front_end, Path(os.environ["TFLITE_MEL_MODELS"], "kws_ref_model.tflite")))
    # Its labels are down, go, left, no, off, on, right, stop, up, yes, silence and unknown.
    assert joined(load_audio(Path(os.environ["TFLITE_MEL_WORDS"], "yes.wav"), 16000)).argmax() == 9
