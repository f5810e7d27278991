"""The Keras layer on the backend that KERAS_BACKEND names. test_frameworks.py runs this on JAX and on PyTorch."""

import os

import keras
import numpy as np
import pytest

from tests.examples import CLIPS
from tests.frameworks import cases
from tests.support import DATA, assert_same_in_range
from tflite_mel import MelError, preset
from tflite_mel.graph.layer import FrontEnd


@pytest.mark.parametrize("name", ["whisper", "kaldi-mfcc", "micro-wake-word"])
def test_any_length_and_a_saved_model(name, tmp_path):
    assert keras.backend.backend() == os.environ["KERAS_BACKEND"]
    keras.Sequential([keras.Input([None]), FrontEnd(name)]).save(tmp_path / "m.keras")
    model = keras.saving.load_model(tmp_path / "m.keras")
    for clips in (CLIPS, CLIPS[:1, :4321]):
        cases.assert_conforms(model.predict(clips, verbose=0), clips, preset(name))


def test_a_model_saved_on_tensorflow_opens():
    stored, model = np.load(DATA / "released/features.npz"), keras.saving.load_model(DATA / "released/layer.keras")
    assert_same_in_range(model.predict(stored["audio"][None], verbose=0)[0], stored["features"])


def test_it_trains_and_stays_float32_under_mixed_precision():
    keras.utils.set_random_seed(0)
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    try:
        head = [keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(2, "softmax")]
        model = keras.Sequential([keras.Input([6007]), layer := FrontEnd("yamnet"), *head])
    finally:
        keras.mixed_precision.set_global_policy("float32")
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    losses = model.fit(CLIPS, np.array([0, 1]), epochs=30, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2
    cases.assert_conforms(keras.ops.convert_to_numpy(layer(CLIPS)), CLIPS, preset("yamnet"))


@pytest.mark.parametrize(("audio", "message"), cases.REFUSED)
def test_wrong_audio_is_refused(audio, message):
    with pytest.raises(MelError, match=message):
        FrontEnd("yamnet")(audio)


def test_pcm_that_the_model_casts_to_float_is_right_or_refused():
    pcm = (CLIPS * 32768).astype(np.int16)
    as_floats, as_pcm = (keras.Sequential([keras.Input([6007], dtype=x), FrontEnd("yamnet")]) for x in (None, "int16"))
    cases.assert_conforms(as_pcm.predict(pcm, verbose=0), pcm / 32768, preset("yamnet"))
    with pytest.raises(MelError, match="dtype='int16'"):
        as_floats(pcm)
    if keras.backend.backend() == "jax":
        cases.assert_conforms(as_floats.predict(pcm, verbose=0), pcm / 32768, preset("yamnet"))
    else:
        with pytest.raises(MelError, match="dtype='int16'"):
            as_floats.predict(pcm, verbose=0)
