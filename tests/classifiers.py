"""Small classifiers of yamnet's features of 4,000 samples, [23, 64]."""

import functools

import keras
import numpy as np
import tensorflow as tf

from tests.support import model
from tflite_mel import Extractor
from tflite_mel.converters.joined.trained import converter_for

LABELS = ["low", "middle", "high"]
SAMPLES = 4000
TONES = np.stack([0.5 * np.sin(2 * np.pi * hz / 16000 * np.arange(SAMPLES)) for hz in (300, 1800, 6000)]).astype(
    np.float32
)


def front(**options):
    return model("yamnet", samples=SAMPLES, **options)


@functools.cache
def keras_classifier(shape=(23, 64)):
    """It names the third of the bands that is loudest in the clip's first half, so scrambled features mislead it."""
    classifier = keras.Sequential(
        [keras.Input(shape), keras.layers.Flatten(), keras.layers.Dense(3, "softmax", name="pitch")]
    )
    weights = np.zeros((23, 64, 3), np.float32)
    weights[:12, np.arange(63), np.arange(63) // 21] = 0.005
    classifier.set_weights([weights.reshape(-1, 3), np.zeros(3)])
    return classifier


@functools.cache
def tflite_classifier(shape=(23, 64), dtype="float32"):
    converter = tf.lite.TFLiteConverter.from_keras_model(keras_classifier(shape))
    if dtype != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([Extractor(front())(tone).reshape(1, *shape)] for tone in TONES)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.as_dtype(dtype)
    return converter.convert()


def quantized(function, examples, takes_floats=False):
    """The function in int8, calibrated on these inputs."""
    converter = converter_for(function, [examples[0].shape])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([np.float32(x)] for x in examples)
    converter.inference_input_type = tf.float32 if takes_floats else tf.int8
    return converter.convert()
