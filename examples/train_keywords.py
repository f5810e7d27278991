"""Trains a small keyword model, converts it whole in float and in int8, and scores each form on the test clips.

    python examples/train_keywords.py CLIPS [-o out/keywords]

A clip's label is its folder's name or, if all are in one folder, the part of its name before the first "_".
Names like the Free Spoken Digit Dataset's, LABEL_SPEAKER_TAKE.wav, are split as it asks: takes 0 to 4 are the test
set. Otherwise every tenth clip is.
"""

import argparse
import importlib.util
import re
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tflite_mel import Extractor, MelError, Spec, load_audio
from tflite_mel.converters import convert
from tflite_mel.graph.layer import FrontEnd

RATE = 8000  # Clips are cut or padded to one second.
SPEC = (
    Spec.from_tf_signal(sample_rate=RATE, frame_length=256, frame_step=128, num_mel_bins=32, lower_edge_hertz=60)
    .with_log(offset=0.001)
    .replace({"standard": {"mean": -3, "std": 3}, "output.channel_axis": True})
)


def read_clips(folder: Path) -> tuple[np.ndarray, np.ndarray, list[str], np.ndarray]:
    """The audio, each clip's class, the classes' labels, and which clips are for the test."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".wav", ".flac", ".ogg", ".mp3"))
    has_folders = len({path.parent for path in paths}) > 1
    names = [path.parent.name if has_folders else path.stem.split("_")[0] for path in paths]
    labels, classes = np.unique(names, return_inverse=True)
    if len(labels) < 2 or len(paths) < 20:
        raise MelError(f"{folder} must hold at least 20 clips, of two or more labels.")
    takes = [re.fullmatch(r"[^_]+_[^_]+_(\d+)", path.stem) for path in paths]
    is_test = np.array([int(take[1]) < 5 for take in takes]) if all(takes) else np.zeros(len(paths), bool)
    if is_test.all() or not is_test.any():
        is_test = np.arange(len(paths)) % 10 == 0
    audio = np.stack([np.pad(load_audio(path, RATE), (0, RATE))[:RATE] for path in paths])
    return audio, classes, labels.tolist(), is_test


def train(audio: np.ndarray, classes: np.ndarray, epochs: int) -> keras.Model:
    """Returns a model from audio to scores. Each clip's features are computed only once, which trains faster."""
    layers = [keras.Input(SPEC.shape(RATE))]
    for channels in (16, 32, 64):
        layers += [keras.layers.Conv2D(channels, 3, padding="same", activation="relu"), keras.layers.MaxPool2D()]
    layers += [keras.layers.Flatten(), keras.layers.Dropout(0.3)]
    classifier = keras.Sequential([*layers, keras.layers.Dense(int(classes.max()) + 1, "softmax", name="scores")])
    classifier.compile("adam", "sparse_categorical_crossentropy")
    front_end = FrontEnd(SPEC)
    features = tf.data.Dataset.from_tensor_slices((audio, classes)).map(lambda clip, label: (front_end(clip), label))
    classifier.fit(features.cache().shuffle(len(audio), seed=0).batch(32), epochs=epochs, shuffle=False, verbose=2)
    return keras.Sequential([keras.Input([RATE]), front_end, classifier])


def stock_int8_predictions(whole: keras.Model, calibration: np.ndarray, audio: np.ndarray) -> np.ndarray:
    """For comparison: the front end and the classifier together, through the stock converter's int8."""
    from ai_edge_litert.interpreter import Interpreter

    function = tf.function(whole).get_concrete_function(calibration[:1])
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([clip[None]] for clip in calibration)
    interpreter = Interpreter(model_content=converter.convert())
    interpreter.allocate_tensors()
    predictions = []
    for clip in audio:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], clip[None])
        interpreter.invoke()
        predictions.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).argmax())
    return np.array(predictions)


def run(clips: Path, output: Path, epochs: int) -> dict[str, tuple[float, float]]:
    """For each form of the model, its accuracy and the share of its predictions that equal Keras's."""
    keras.utils.set_random_seed(0)
    audio, classes, labels, is_test = read_clips(clips)
    whole, test = train(audio[~is_test], classes[~is_test], epochs), audio[is_test]
    calibration = np.random.default_rng(0).permutation(audio[~is_test])[:200]
    output.mkdir(parents=True, exist_ok=True)
    whole.save(saved := output / "keywords.keras")
    models = {
        "float": convert(saved, labels=labels),
        "int8-network": convert(saved, labels=labels, representative_dataset=calibration),
        "all-integer": convert(saved, labels=labels, representative_dataset=calibration, precision="int8"),
    }
    for name, model in models.items():
        model.save(output / f"{name}.tflite")

    predictions = {"Keras": whole.predict(test, verbose=0).argmax(1)}
    for runtime in ["litert", "micro"] if importlib.util.find_spec("tflite_micro") else ["litert"]:
        for name, model in models.items():
            scores = Extractor(model, runtime=runtime).batch(test)
            predictions[f"{name} .tflite, {len(model.content) // 1000} kB, on {runtime}"] = scores.argmax(1)
    predictions["stock converter's int8, whole"] = stock_int8_predictions(whole, calibration, test)
    return {
        name: (np.mean(p == classes[is_test]), np.mean(p == predictions["Keras"])) for name, p in predictions.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("out/keywords"))
    parser.add_argument("--epochs", type=int, default=12)
    try:
        results = run(**vars(parser.parse_args()))
    except MelError as error:
        parser.error(str(error))
    print(f"\n{'':46}accuracy  same as Keras")
    for name, (accuracy, agreement) in results.items():
        print(f"{name:46}{accuracy:8.1%}{agreement:15.1%}")
