import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from tests import random_specs
from tests.frameworks import cases
from tests.support import assert_same_in_range, voice
from tflite_mel import MelError, preset
from tflite_mel.graph.layer import FrontEnd
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime import flatbuffer

CLIPS = np.stack([voice(14000, seed) for seed in range(3)])


def expected(spec, clips=CLIPS):
    return np.stack([reference_features(clip, spec) for clip in clips])


@pytest.mark.parametrize("seed", range(12))
def test_any_batch_size_and_length(seed):
    spec = random_specs.anything(seed)
    model = keras.Sequential([keras.Input([None if seed % 2 else 14000]), FrontEnd(spec)])
    function = tf.function(model).get_concrete_function(tf.TensorSpec(model.input_shape))
    for clips in (CLIPS, CLIPS[:1, : model.input_shape[1] or 12345]):
        got = function(tf.constant(clips)).numpy()
        assert_same_in_range(got, expected(spec, clips))
        assert tf.TensorShape(model.output_shape).is_compatible_with(got.shape)


@pytest.mark.parametrize("name", ["yamnet", "whisper", "kaldi-mfcc", "nemo", "mlperf-kws", "onsets-frames-cqt"])
def test_gradients_are_right_and_stay_finite_on_silence(name):
    spec, audio = preset(name), tf.constant(np.stack([voice(4000), np.zeros(4000, np.float32)]))
    weights = np.random.default_rng(0).standard_normal(spec.shape(4000))
    with tf.GradientTape() as tape:
        tape.watch(audio)
        loss = tf.reduce_sum(FrontEnd(spec)(audio) * weights.astype(np.float32))
    gradient = tape.gradient(loss, audio).numpy()
    assert np.isfinite(gradient).all()
    step = 1e-9 * np.sign(gradient[0], dtype=np.float64)
    above, below = (np.sum(reference_features(voice(4000) + sign * step, spec) * weights) for sign in (1, -1))
    assert gradient[0] @ step == pytest.approx((above - below) / 2, rel=0.01)


def test_it_works_in_tf_data_on_single_clips_and_pcm():
    dataset = tf.data.Dataset.from_tensor_slices((CLIPS * 32768).astype(np.int16)).map(FrontEnd("yamnet"))
    assert dataset.element_spec.shape == [86, 64]
    assert_same_in_range(np.stack(list(dataset)), expected(preset("yamnet")))


PCM = (CLIPS * 32768).astype(np.int16)


def test_audio_at_16_bit_scale_is_refused_with_advice_that_works():
    layer = FrontEnd("yamnet")
    model = keras.Sequential([keras.Input([14000]), layer])
    for audio in (PCM, PCM // 300, -abs(CLIPS) * 32767):
        with pytest.raises(MelError, match="divide by 32768"):
            model(audio)
        with pytest.raises(tf.errors.InvalidArgumentError, match="divide by 32768"):
            model.predict(audio, verbose=0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="divide by 32768"):
        list(tf.data.Dataset.from_tensor_slices(CLIPS * 32768).map(layer))
    assert_same_in_range(model.predict(PCM / 32768, verbose=0), expected(layer.spec))
    assert_same_in_range(model.predict(CLIPS * 8, verbose=0), expected(layer.spec, CLIPS * 8))
    for_pcm = keras.Sequential([keras.Input([14000], dtype="int16"), layer])
    assert_same_in_range(for_pcm.predict(PCM, verbose=0), expected(layer.spec))


def test_under_xla_audio_at_16_bit_scale_is_right_or_nan():
    model = keras.Sequential([keras.Input([14000]), FrontEnd("yamnet")])
    model.compile(jit_compile=True)
    assert_same_in_range(model.predict(PCM, verbose=0), expected(preset("yamnet")))
    assert_same_in_range(model.predict(CLIPS * 8, verbose=0), expected(preset("yamnet"), CLIPS * 8))
    assert np.isnan(model.predict(CLIPS * 100, verbose=0)).all()


def test_a_spec_that_divides_16_bit_values_takes_them():
    layer = FrontEnd(preset("yamnet").replace({"waveform.gain": 1 / 32768}))
    assert_same_in_range(layer(CLIPS * 32768).numpy(), expected(preset("yamnet")))


def test_it_takes_a_function_and_saves_its_spec():
    layer = keras.layers.deserialize(keras.layers.serialize(FrontEnd(cases.loudness, sample_rate=8000)))
    assert layer.spec.sample_rate == 8000
    assert_same_in_range(layer(CLIPS[0]).numpy(), cases.loudness(CLIPS[0]))


@pytest.mark.parametrize(("source", "keys", "message"), cases.REFUSED_SOURCES)
def test_a_wrong_source_is_refused(source, keys, message):
    with pytest.raises(MelError, match=message):
        FrontEnd(source, **keys)


def test_it_saves_loads_and_converts(tmp_path):
    model = keras.Sequential([keras.Input([14000]), FrontEnd("whisper")])
    model.save(tmp_path / "m.keras")
    model.export(tmp_path / "saved", verbose=False)
    np.save(tmp_path / "clips.npy", CLIPS)
    program = """
import numpy as np, tensorflow as tf, keras
clips = np.load("clips.npy")
np.save("saved.npy", tf.saved_model.load("saved").serve(clips))
import tflite_mel.graph.layer
np.save("keras.npy", keras.saving.load_model("m.keras")(clips))
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True)
    content = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path / "saved")).convert()
    assert not {"ABS", "IF", "GREATER"} & {op.name for op in flatbuffer.operators(content)}
    run = Interpreter(model_content=content).get_signature_runner("serving_default")
    [converted] = run(**dict.fromkeys(run.get_input_details(), CLIPS)).values()
    for got in (np.load(tmp_path / "saved.npy"), np.load(tmp_path / "keras.npy"), converted):
        assert_same_in_range(got, expected(preset("whisper")))


@pytest.mark.parametrize(("shape", "message"), [([100], "too short"), ([16000, 2], "mono")])
def test_a_wrong_input_is_refused(shape, message):
    with pytest.raises(MelError, match=message):
        FrontEnd("yamnet")(keras.Input(shape))


def test_the_microfrontend_is_exact_and_stays_out_of_xla():
    model = keras.Sequential([keras.Input([4000]), FrontEnd("micro-wake-word")])
    with pytest.warns(UserWarning, match="jit_compile"):
        model.compile(jit_compile=True)
    clips = CLIPS[:, :4000]
    np.testing.assert_array_equal(model.predict(clips, verbose=0), expected(preset("micro-wake-word"), clips))
