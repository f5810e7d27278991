"""Makes the app's model and its self-test's vector: .venv/bin/python android_demo/make_assets.py"""

import json
from pathlib import Path

import numpy as np

from tflite_mel import preset, signals
from tflite_mel.backends.tf_signal import TensorFlowArrays
from tflite_mel.converters import convert
from tflite_mel.converters.verification import scoring
from tflite_mel.reference.driver import reference_features

ASSETS = Path(__file__).parent / "app" / "src" / "main" / "assets"
#: Any Spec will do that streams, and whose features are logarithms.
SPEC = preset("yamnet")
CHUNK_SAMPLES = 2 * SPEC.frames.hop


def reference_table(clip: np.ndarray) -> np.ndarray:
    """[frames, bands], from the full TensorFlow graph."""
    return SPEC.graph.as_matrix(reference_features(clip, SPEC, TensorFlowArrays()))


def make_assets(folder: Path) -> None:
    clip = signals.speech_like(SPEC.sample_rate, SPEC.sample_rate)
    features = reference_table(clip)
    levels = {
        "db_per_unit": np.ptp(scoring.decibels(np.array([[0.0], [1.0]]), SPEC)),
        "quietest": reference_table(np.zeros_like(clip)).min(),
        "loudest": features.max(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    convert(SPEC, stream=CHUNK_SAMPLES).save(folder / "mel.tflite")
    np.rint(clip * 32768).astype("<i2").tofile(folder / "clip.s16le")
    features.astype("<f4").tofile(folder / "features.f32le")
    rounded = {name: round(float(value), 4) for name, value in levels.items()}
    (folder / "levels.json").write_text(json.dumps(rounded, indent=2) + "\n")


if __name__ == "__main__":
    make_assets(ASSETS)
