"""Networks with a state in further inputs, and Keras's recurrent layers, against Keras itself."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.live.models import weights
from tests.live.test_incremental import AUDIO, BANDS, front_end, windows_of
from tests.support import assert_same_in_range, converted_by_tensorflow, model, voice
from tflite_mel import Extractor, MelError
from tflite_mel.converters import join
from tflite_mel.errors import AccuracyError

SLOW = pytest.mark.slow
CLIPS = [AUDIO, voice(16000, 1)]


def assert_scores(joined, expected, *, is_quantized=False):
    got, expected = Extractor(joined).stream().push(AUDIO), np.array(expected)
    if is_quantized:
        assert "int8" in [info.dtype for info in joined.inputs[1:]]
        assert joined.agreement > 0.9
        assert abs(got - expected).max() < 0.1 * np.ptp(expected)
    else:
        assert_same_in_range(got, expected)


def test_ring_buffers_in_further_inputs():
    """kws_streaming exports its layers thus. The two buffers have one shape, and their outputs are swapped."""
    first, second = weights(3 * BANDS, BANDS) / 4, weights(3 * BANDS, 3)

    def step(older, x, newer):
        frames = tf.concat([newer, x], 1)
        hidden = tf.concat([older, tf.tanh(tf.reshape(frames, [1, -1]) @ first)[None]], 1)
        return frames[:, 1:], tf.reshape(hidden, [1, -1]) @ second, hidden[:, 1:]

    older, newer, expected = *np.zeros((2, 1, 2, BANDS), np.float32), []
    for x in windows_of(front_end(1), 1):
        newer, scores, older = step(older, x, newer)
        expected.append(scores[0])
    content = converted_by_tensorflow(step, [(1, 2, BANDS), (1, 1, BANDS), (1, 2, BANDS)])
    joined = join(front_end(1), content, labels=["a", "b", "c"])
    assert_scores(joined, expected)
    assert any("states get their next values" in note for note in joined.notes)
    with pytest.raises(MelError, match=r"keeps state from call to call.*--stream"):
        join(model("yamnet", samples=4000), content)


@pytest.mark.parametrize("how", ["stock", pytest.param("keras", marks=SLOW), pytest.param("int8", marks=SLOW)])
def test_an_lstm_whose_states_are_inputs(how):
    keras.utils.set_random_seed(0)
    x, *states = (keras.Input(shape, batch_size=1) for shape in ((1, BANDS), (8,), (8,)))
    y, *next_states = keras.layers.LSTM(8, return_state=True)(x, initial_state=states)
    network = keras.Model([*states, x], [*next_states[::-1], keras.layers.Dense(3)(y)])
    h, c, expected = *np.zeros((2, 1, 8), np.float32), []
    for frame in windows_of(front_end(1), 1):
        c, h, scores = network.predict_on_batch([h, c, frame])
        expected.append(scores[0])
    source = tf.lite.TFLiteConverter.from_keras_model(network).convert() if how == "stock" else network
    joined = join(front_end(1), source, representative_dataset=CLIPS if how == "int8" else None)
    assert_scores(joined, expected, is_quantized=how == "int8")


@pytest.mark.parametrize(
    ("layer", "stateful", "is_quantized"),
    [
        ("GRU", True, False),
        pytest.param("LSTM", True, True, marks=SLOW),
        pytest.param("GRU", False, True, marks=SLOW),
        pytest.param("LSTM", False, False, marks=SLOW),
    ],
)
def test_a_keras_recurrent_layer(layer, stateful, is_quantized):
    keras.utils.set_random_seed(0)
    recurrent, frames = getattr(keras.layers, layer)(8, stateful=stateful), 1 if stateful else 6
    network = keras.Sequential([keras.Input((frames, BANDS), batch_size=1), recurrent, keras.layers.Dense(3)])
    expected = [network.predict_on_batch(x)[0] for x in windows_of(front_end(1), frames)]
    left = [state.numpy() for state in recurrent.states or ()]
    joined = join(front_end(1), network, representative_dataset=CLIPS if is_quantized else None)
    assert_scores(joined, expected, is_quantized=is_quantized)
    assert "WHILE" not in {op.name for op in joined.operators}
    assert not recurrent.unroll
    np.testing.assert_array_equal([state.numpy() for state in recurrent.states or ()], left)


def test_a_dilated_convolution_that_the_converter_left_in_pieces_is_incremental():
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Conv1D(4, 3, dilation_rate=2), keras.layers.DepthwiseConv1D(3, dilation_rate=3)]
    network = keras.Sequential([keras.Input((20, BANDS)), *layers, keras.layers.Flatten(), keras.layers.Dense(3)])
    joined = join(front_end(1), tf.lite.TFLiteConverter.from_keras_model(network).convert())
    assert_scores(joined, network.predict_on_batch(np.concatenate(windows_of(front_end(1), 20))))
    assert joined.metadata["networks"][0]["stop"] == "FULLY_CONNECTED takes all the frames at once"


def test_a_classifier_that_int8_ruins_is_refused():
    """Its one huge activation leaves no steps for those that decide the class."""
    x = keras.Input((4, BANDS))
    hidden, scores = keras.layers.Dense(4), keras.layers.Dense(3)
    network = keras.Model(x, scores(keras.layers.ReLU()(hidden(keras.layers.Flatten()(x)))))
    matrix = weights(4 * BANDS, 4)
    centres = np.concatenate(windows_of(front_end(1), 4)).reshape(-1, 4 * BANDS).mean(0) @ matrix
    hidden.set_weights([matrix, np.array([5, 5, 5, 1e4]) - centres])
    scores.set_weights([np.eye(4, 3), np.zeros(3)])
    with pytest.raises(AccuracyError, match=r"agrees with its float form on only \d+%.*Leave out --calibration"):
        join(front_end(1), network, representative_dataset=CLIPS)
