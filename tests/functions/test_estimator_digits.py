"""A digit classifier that was trained with librosa and scikit-learn becomes one file by one command."""

import os
import runpy
import tarfile
from pathlib import Path

import joblib
import numpy as np
import pytest
import soundfile
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

from tflite_mel import Extractor
from tflite_mel.cli import app

NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
CODE = """\
import joblib
import librosa
import numpy as np


def features(audio):
    mfcc = librosa.feature.mfcc(y=audio, sr=8000, n_mfcc=20, n_fft=256, hop_length=80, n_mels=40)
    return np.concatenate([mfcc.mean(axis=1), mfcc.std(axis=1)])


def classify(audio):
    return joblib.load("model.joblib").predict([features(audio)])[0]
"""


@pytest.mark.devices
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@threadpool_limits.wrap(1)
def test_the_spoken_digits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(os.environ["TFLITE_MEL_SPOKEN_DIGITS"]) as archive:
        archive.extractall("clips", filter="data")
    Path("digits.py").write_text(CODE)
    own, paths = runpy.run_path("digits.py"), sorted(Path("clips").rglob("*.wav"))
    test = [path.rename(path.name) for path in paths if int(path.stem.split("_")[2]) < 5]
    train = [path for path in paths if path.exists()]
    heard, seen = ([soundfile.read(path, dtype="float32")[0] for path in part] for part in (test, train))
    truth, classes = (np.array([NAMES[int(path.name[0])] for path in part]) for part in (test, train))
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(max_iter=60, random_state=0))
    joblib.dump(pipeline.fit([*map(own["features"], seen)], classes), "model.joblib")

    def predictions(output, *flags):
        arguments = ["convert", "digits.py:classify", "--sample-rate", "8000", "-o", output, *flags]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        extractor = Extractor(output)
        return extractor.model, np.array([extractor.model.labels[0][extractor(clip).argmax()] for clip in heard])

    original = np.array([*map(own["classify"], heard)])
    assert len(original) == 300
    assert np.mean(original == truth) > 0.95
    assert predictions("float.tflite")[1].tolist() == original.tolist()
    model, quantized = predictions("int8.tflite", "--calibration", "clips")
    assert model.outputs[0].dtype == "int8"
    assert abs(np.sum(quantized == truth) - np.sum(original == truth)) <= 3
