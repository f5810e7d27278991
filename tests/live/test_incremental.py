"""Networks that compute only what is new, against their own files run window by window."""

import functools

import numpy as np
import pytest
import tensorflow as tf

from tests.live.models import sliding, weights
from tests.live.random_networks import as_tflite, each_call, on_reference_kernels, random_network
from tests.support import assert_same_in_range, voice
from tflite_mel import preset
from tflite_mel.cli.summary import summary
from tflite_mel.converters import convert, join
from tflite_mel.converters.tflite import operators, serializer

BANDS = 12
AUDIO = voice(160 * 90)


@functools.cache
def front_end(frames_a_call, *, bands_first=False, **options):
    spec = preset("yamnet").replace({"mel.bands": BANDS, "output.bands_first": bands_first})
    return convert(spec, stream=160 * frames_a_call, **options)


def windows_of(front, frames):
    axis = 1 + front.timing.time_axis
    features = np.concatenate([outputs[0] for outputs in each_call(front, AUDIO)], axis)
    features = np.delete(features, range(front.stream_layout.warm_up_frames), axis)
    return sliding(front.outputs[0].dequantize(features), frames, front.outputs[0].shape[axis], axis)


def checked_join(front, network, shape, dtype=None):
    windows = windows_of(front, shape[1 + front.timing.time_axis])
    content = as_tflite(network, shape, windows if dtype else (), dtype)
    joined, whole = join(front, content), on_reference_kernels(content)
    got, expected = np.array([outputs[0] for outputs in each_call(joined, AUDIO)]), [whole(x)[0] for x in windows]
    assert len(got) == len(expected) > 5
    (np.testing.assert_array_equal if dtype else assert_same_in_range)(got, np.array(expected))
    return joined


@pytest.mark.parametrize("dtype", [None, tf.int8], ids=["float", "int8"])
@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))])
def test_a_random_network_gives_the_same_scores_incrementally(seed, dtype):
    bands_first = seed % 4 == 3
    front = front_end([1, 2, 3, 4, 6][seed % 5], bands_first=bands_first)
    [reach] = checked_join(front, *random_network(seed, BANDS, bands_first=bands_first), dtype).metadata["networks"]
    assert 0 < reach["incremental_ops"] < reach["ops"]


def two_convolutions(padding):
    def network(x):
        x = tf.nn.relu(tf.nn.conv2d(x[:, :, None], weights(3, 1, BANDS, 8) / 9, 1, "VALID"))
        x = tf.nn.conv2d(x, weights(5, 1, 8, 4), 1, padding)
        return tf.reshape(x, [1, -1]) @ weights(x.shape[1] * 4, 3)

    return network, (1, 20, BANDS)


@pytest.mark.parametrize(
    ("padding", "rows", "stop"),
    [("VALID", [1, 1], "FULLY_CONNECTED takes all the frames at once"), ("SAME", [1, 18], "CONV_2D pads along time")],
)
def test_only_new_rows_are_computed_up_to_the_layer_that_inspect_names(padding, rows, stop):
    joined = checked_join(front_end(1), *two_convolutions(padding), tf.uint8)
    model = serializer.unpack(joined.content)
    graph = model.subgraphs[0]
    convolutions = [op for op in graph.operators if operators.op_name(model, op) == "CONV_2D"][-2:]
    assert [graph.tensors[op.outputs[0]].shape[1] for op in convolutions] == rows
    assert f"the rest keep a window: {stop}" in summary(joined, "")
    assert [info.dtype for info in joined.inputs[1:]] == ["float32", "int8"]


def test_a_network_whose_layers_go_wrong_runs_on_whole_windows(monkeypatch):
    from tflite_mel.converters.network import time_axis

    # A softmax over time is now taken for one that works on each frame alone.
    monkeypatch.setitem(time_axis._RULES, "SOFTMAX", time_axis._RULES["TANH"])
    front = front_end(1, bands_first=True)

    def network(x):
        x = tf.nn.conv2d(tf.nn.softmax(x)[..., None], weights(BANDS, 3, 1, 2), 1, "VALID")
        return tf.reshape(x, [1, -1]) @ weights(16, 3)

    [reach] = checked_join(front, network, (1, BANDS, 10)).metadata["networks"]
    assert (reach["incremental_ops"], "other scores" in reach["stop"]) == (0, True)


def test_integer_parts_and_a_detector_give_a_file_with_no_float_tensor():
    front, (network, shape) = front_end(2, precision="int16x8"), two_convolutions("VALID")
    content = as_tflite(lambda x: tf.nn.softmax(network(x)), shape, windows_of(front, 20))
    joined = join(front, content, threshold=0.6, smooth=3)
    assert joined.metadata["networks"][0]["incremental_ops"]
    types = {operators.type_name(tensor) for tensor in serializer.unpack(joined.content).subgraphs[0].tensors}
    assert types <= {"int8", "int16", "int32", "int64"}
