"""Models whose files leave sizes open, whether or not their ops do."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from tests.foreign.models import classified, converted
from tests.foreign.test_replace import log_mel
from tests.support import assert_same_in_range, cli, recordings, voice
from tflite_mel import MelError
from tflite_mel.converters import bench_any, inspect_any, replace
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.sessions import open_session

pytestmark = pytest.mark.filterwarnings("ignore:The original (takes a batch|leaves)")
slow = pytest.mark.slow


def run(content, shape):
    audio = voice(np.prod(shape)).reshape(shape)
    return open_session(content, waits_for_shapes=True).run([audio])[0]


def means(features):
    return tf.reduce_mean(tf.sin(features), -2)


def under_the_batchs_peak(x):
    return classified((features := log_mel(x)) - tf.reduce_max(features))


def spectrogram(x):
    return means(tf.math.log(tf.raw_ops.AudioSpectrogram(input=x, window_size=200, stride=80) + 0.01))


def of_23_frames(x):
    return classified(tf.reshape(log_mel(x), [1, 23, 20]))


@pytest.mark.parametrize(
    ("function", "declared", "taken", "refused"),
    [
        (lambda x: log_mel(tf.reshape(x, [2000])), [None, 2000], [(1, 2000)], [(2, 2000)]),
        *(
            pytest.param(*case, marks=slow)
            for case in [
                (lambda x: log_mel(tf.reshape(x, [1, 2000])), [None, None], [(1, 2000)], [(2, 2000), (1, 2080)]),
                (under_the_batchs_peak, [None, 2000], [(1, 2000)], [(2, 2000)]),
                (spectrogram, [None, None], [(2000, 1), (777, 1)], [(2000, 2)]),
                (lambda x: tf.reshape(log_mel(x), [1, 460]), [None, 2000], [(1, 2000)], [(2, 2000)]),
                (lambda x: log_mel(tf.reshape(x, [1, -1])), [None, 2000], [(1, 2000)], [(2, 2000)]),
                (lambda x: log_mel(tf.reshape(x, [1, 2000])), [None], [(2000,)], [(4000,)]),
                (of_23_frames, [1, None], [(1, 1960), (1, 2039)], [(1, 2040)]),
                (lambda x: means(log_mel(x)), [None], [(2000,), (777,)], []),
                (lambda x: means(log_mel(x)), [2, None], [(2, 2000), (2, 777)], []),
                (lambda x: means(log_mel(x[..., 0])), [None, None, 1], [(1, 2000, 1), (1, 777, 1)], [(2, 777, 1)]),
                (lambda x: means(log_mel(x[..., 0])), [None, 2000, None], [(1, 2000, 1)], [(1, 2000, 2)]),
                (lambda x: means(log_mel(x[:, 0])), [None, None, 2000], [(1, 1, 2000)], [(1, 2, 2000)]),
                (lambda x: means(log_mel(x[:, 0])), [None, 1, 2000], [(1, 1, 2000), (3, 1, 2000)], []),
                (lambda x: tf.transpose(log_mel(x), [1, 0, 2]), [None, 2000], [(1, 2000)], [(2, 2000)]),
            ]
        ),
    ],
)
def test_a_shape_gets_the_originals_result_or_fails(function, declared, taken, refused):
    old = converted(function, [(declared,)], allow_custom_ops=True)
    result = replace(old, sample_rate=22050)
    assert not {"RFFT2D", "CUSTOM"} & {op.name for op in flatbuffer.operators(result.content)}
    for shape in taken:
        assert_same_in_range(run(result.content, shape), run(old, shape))
    for shape in refused:
        with pytest.raises(MelError, match="interpreter failed"):
            run(result.content, shape)


@slow
def test_inspect_and_bench_find_the_length_at_which_a_model_runs():
    old = converted(of_23_frames, [([None, None],)])
    seen = inspect_any(old)
    assert (seen.obstacles["litert"], seen.front_end.specs[0].mel.bands) == ([], 20)
    call, seconds = bench_any(old, None, 1, 22050, 1.0)
    assert call()[0].shape == (1, 4)
    assert 1960 <= seconds * 22050 < 2040


@pytest.mark.devices
def test_efficient_word_nets_log_mel(tmp_path):
    path = Path(os.environ["TFLITE_MEL_FAILING"], "open_batch.tflite")
    result = cli("replace", path, "-o", tmp_path / "new.tflite")
    assert (result.returncode, result.stderr) == (0, "")
    new, old = (Interpreter(str(each)) for each in (tmp_path / "new.tflite", path))
    assert new.get_input_details()[0]["shape_signature"].tolist() == [-1, 16000]
    for recording in recordings().values():
        for interpreter in (new, old):
            interpreter.allocate_tensors()
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], recording[None, 8000:24000])
            interpreter.invoke()
        assert_same_in_range(*(x.get_tensor(x.get_output_details()[0]["index"]) for x in (new, old)))
    assert "frames 400/160, window, fourier 512, mel 64" in cli("inspect", path).stdout
    assert json.loads(cli("bench", path, "--json").stdout)["latency_ms"] > 0
