"""Makes the app's models and its self-test's vectors: .venv/bin/python android_demo/make_assets.py"""

import json
from pathlib import Path

import numpy as np
import soxr

from tflite_mel import Spec, preset, signals
from tflite_mel.converters import convert, join
from tflite_mel.converters.verification import scoring
from tflite_mel.reference.driver import reference_features
from tflite_mel.reference.tf_signal import TensorFlowArrays
from tflite_mel.runtime.model import Model

ASSETS = Path(__file__).parent / "app" / "src" / "main" / "assets"
KEYWORDS = Path(__file__).parent / "keywords"
#: A model takes one rate, so there is a pair for each that the app may record at.
RATES = (48000, 44100)
#: This is the spectrogram's Spec. Any Spec will do that streams in such calls, and whose features are logarithms.
SPEC = preset("yamnet")
SPECTROGRAM_MS, KEYWORDS_MS = 20, 60
#: The last label stands for silence and all other sound.
DETECTOR = {"threshold": 0.9, "smooth": 3, "ignore": ["other"]}


def reference_table(clip: np.ndarray, rate: int) -> np.ndarray:
    """Returns the features as [frames, bands], from soxr and the full TensorFlow graph."""
    resampled = soxr.resample(clip, rate, SPEC.sample_rate)
    return SPEC.graph.as_matrix(reference_features(resampled, SPEC, TensorFlowArrays()))


def keyword_model(rate: int) -> Model:
    front_end = convert(Spec.load(KEYWORDS / "front_end.yaml"), input_rate=rate, stream=rate * KEYWORDS_MS // 1000)
    return join(front_end, KEYWORDS / "classifier.tflite", labels=KEYWORDS / "labels.txt", **DETECTOR)


def make_assets(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # One clip serves both rates. At the lower one it is a little slower.
    clip = signals.speech_like(RATES[0], RATES[0] // 2)
    np.rint(clip * 32768).astype("<i2").tofile(folder / "clip.s16le")
    for rate in RATES:
        convert(SPEC, input_rate=rate, stream=rate * SPECTROGRAM_MS // 1000).save(folder / f"mel-{rate}.tflite")
        keyword_model(rate).save(folder / f"keywords-{rate}.tflite")
        reference_table(clip, rate).astype("<f4").tofile(folder / f"features-{rate}.f32le")
    levels = {
        "db_per_unit": np.ptp(scoring.decibels(np.array([[0.0], [1.0]]), SPEC)),
        "quietest": reference_table(np.zeros_like(clip), RATES[0]).min(),
        "loudest": reference_table(clip, RATES[0]).max(),
    }
    rounded = {name: round(float(value), 4) for name, value in levels.items()}
    (folder / "levels.json").write_text(json.dumps(rounded, indent=2) + "\n")


if __name__ == "__main__":
    make_assets(ASSETS)
