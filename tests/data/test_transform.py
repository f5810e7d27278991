import numpy as np
import pytest
import tensorflow as tf

from tests.support import assert_same_in_range, model, voice
from tflite_mel import Extractor
from tflite_mel.data import make_preprocessing_fn


def wav(samples=4000, rate=16000):
    return tf.audio.encode_wav(voice(samples)[:, None], rate).numpy()


def test_raw_floats_and_integer_labels():
    function = make_preprocessing_fn("whisper", samples=4000, encoding="float32", classes=3)
    outputs = function({"audio": tf.constant([[voice(3000).tobytes()]]), "label": tf.constant([[2]], tf.int64)})
    assert_same_in_range(outputs["features"][0].numpy(), Extractor(model("whisper", samples=4000))(voice(3000)))
    np.testing.assert_array_equal(outputs["label"], [[0, 0, 1]])


@pytest.mark.parametrize(
    ("name", "audio", "label", "message"),
    [
        ("yamnet", {"rate": 8000}, "a", "another sample rate"),
        ("nemo", {"samples": 900}, "a", "Padding"),
        ("yamnet", {}, "z", "classes"),
    ],
)
def test_what_would_be_silently_wrong_fails_in_the_graph(name, audio, label, message):
    function = tf.function(make_preprocessing_fn(name, samples=4000, classes=["a"]))
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        function({"audio": tf.constant([wav(**audio)]), "label": tf.constant([label])})
