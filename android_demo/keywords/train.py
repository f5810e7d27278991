"""Trains the demo's digit classifier: .venv/bin/python -m android_demo.keywords.train DIGITS.tar.xz

It writes classifier.tflite beside itself. Run make_assets.py afterwards.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tflite_mel import Extractor, Spec
from tflite_mel.converters import convert

from .digits import TEST_TAKES, Take, read_takes
from .windows import OTHER, SAMPLES, Windows

HERE = Path(__file__).parent
SPEC = Spec.load(HERE / "front_end.yaml")
VALIDATION_TAKES = range(5, 8)
WINDOWS, EPOCHS, BATCH = 100_000, 10, 100


def examples(takes: Sequence[Take], count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Features from the .tflite front end itself, and their classes."""
    windows, front_end = Windows(takes, seed), Extractor(convert(SPEC, samples=SAMPLES, batch=BATCH))
    features, classes = [], []
    for _ in range(count // BATCH):
        audio, labels = zip(*(windows.draw() for _ in range(BATCH)), strict=True)
        features.append(front_end.batch(audio))
        classes += labels
    return np.concatenate(features), np.array(classes)


def network() -> keras.Model:
    """Convolutions over time, with the bands as channels, which takes under a million multiplications."""
    frames, bands = SPEC.shape(SAMPLES)
    layers = [keras.Input((frames, bands)), keras.layers.Reshape((1, frames, bands))]
    for channels, width, stride in ((40, 3, 1), (40, 5, 2), (40, 5, 2), (40, 5, 1), (48, 5, 2)):
        convolution = keras.layers.Conv2D(channels, (1, width), (1, stride), "same", use_bias=False)
        layers += [convolution, keras.layers.BatchNormalization(momentum=0.9), keras.layers.ReLU()]
    layers += [keras.layers.Flatten(), keras.layers.Dropout(0.2), keras.layers.Dense(OTHER + 1, "softmax")]
    return keras.Sequential(layers)


def as_int8(classifier: keras.Model, calibration: np.ndarray) -> bytes:
    fixed = keras.Sequential([keras.Input(calibration.shape[1:], batch_size=1), classifier])
    converter = tf.lite.TFLiteConverter.from_keras_model(fixed)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([window[None]] for window in calibration)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


def train(archive: Path) -> bytes:
    keras.utils.set_random_seed(0)
    tf.config.experimental.enable_op_determinism()
    takes = [take for take in read_takes(archive) if take.number not in TEST_TAKES]
    features, classes = examples([take for take in takes if take.number not in VALIDATION_TAKES], WINDOWS, seed=0)
    validation = examples([take for take in takes if take.number in VALIDATION_TAKES], 3000, seed=1)
    classifier = network()
    rate = keras.optimizers.schedules.CosineDecay(0.004, EPOCHS * WINDOWS // BATCH)
    optimizer = keras.optimizers.AdamW(rate, weight_decay=0.05)
    classifier.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"], steps_per_execution=50)
    classifier.fit(features, classes, BATCH, EPOCHS, validation_data=validation, verbose=2)
    return as_int8(classifier, features[:1000])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("archive", type=Path, help="the Free Spoken Digit Dataset's recordings, as a tar file")
    (HERE / "classifier.tflite").write_bytes(train(parser.parse_args().archive))
