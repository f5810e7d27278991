"""Models that say whether a low or a high tone is anywhere in their window, and recordings of such tones."""

import functools

import numpy as np
import tensorflow as tf

from tests.support import converted_by_tensorflow, model
from tflite_mel import preset
from tflite_mel.converters import join

LABELS = ["low", "high"]
HZ = {"low": 500, "high": 4000}


def tones(seconds, *events, rate=16000):
    """Faint noise, with a tone for each (label, start, end), or (label, start, end, level)."""
    time = np.arange(round(seconds * rate)) / rate
    audio = np.random.default_rng(0).normal(0, 1e-4, len(time))
    for label, start, end, *level in events:
        fade = np.clip(np.minimum(time - start, end - time) / 0.02, 0, 1)
        audio += (level[0] if level else 0.5) * fade * np.sin(2 * np.pi * HZ[label] * time)
    return audio.astype(np.float32)


def logits(features):
    """[rows, 2] from YAMNet's features, as [rows, frames, 64]. A tone of 0.5 gives about 4, and the noise under -5."""
    return tf.stack([tf.reduce_max(features[..., bands], [1, 2]) for bands in (slice(8, 16), slice(44, 56))], 1) + 0.5


@functools.cache
def classifier(frames=98, rows=1, classes=2):
    return converted_by_tensorflow(lambda x: tf.sigmoid(2 * logits(x)[:, :classes]), [(rows, frames, 64)])


@functools.cache
def joined(kind="fixed"):
    if kind == "length":
        return join(
            model(preset("yamnet").replace({"length": {"frames": 98, "pad_value": -7}})), classifier(), labels=LABELS
        )
    if kind == "patches":
        front = model(preset("yamnet").replace({"patches": {"frames": 48, "hop": 24}}), samples=240 + 96 * 160)
        return join(front, classifier(48, rows=3), labels=LABELS)
    if kind == "mean":
        return join(model(preset("yamnet").replace({"mean": {}})), classifier(1))
    if kind == "stream":
        return join(model("yamnet", stream=1600), classifier(), labels=LABELS)
    if kind == "wake word":
        return join(model("yamnet", stream=1600), classifier(classes=1), labels=["low"], threshold=0.8, smooth=2)
    return join(model("yamnet", seconds=1), classifier(), labels=LABELS)


@functools.cache
def someone_elses():
    """It takes half a second at 8 kHz, and ends in a dense layer whose logits for silence lie between 0 and 1."""
    weights = np.zeros((33, 2), np.float32)
    weights[4] = 1, -1

    def network(x):
        return tf.reduce_max(tf.abs(tf.signal.stft(x, 64, 32)), 1) @ weights + [0.1, 0.2]

    return converted_by_tensorflow(network, [(1, 4000)])
