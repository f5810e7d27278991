"""`join` quantizes a float .tflite, against that file itself and against TensorFlow's own quantizer."""

import numpy as np
import pytest
import tensorflow as tf

from tests.c import networks
from tests.c.networks import BANDS, FRAMES
from tests.live.random_networks import as_tflite, on_reference_kernels, random_network
from tflite_mel.converters.joined.quantizer import quantized
from tflite_mel.converters.tflite import operators, serializer
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.sessions import open_session

SLOW = pytest.mark.slow


def examples_of(shape, spread=1.0):
    return list((np.random.default_rng(0).normal(-2, 2, (40, *shape)) * spread).astype(np.float32))


def in_int8(content, examples, *, starts_in_float=False):
    return quantized(serializer.unpack(content), [[x] for x in examples], starts_in_float=starts_in_float)


def error_of(content, in_float, examples):
    run, [info] = on_reference_kernels(content), flatbuffer.inputs_and_outputs(content)[1]
    got, right = [info.dequantize(run(x)[0]) for x in examples], on_reference_kernels(in_float)
    expected = np.array([right(x)[0] for x in examples])
    return np.sqrt(np.mean((got - expected) ** 2)) / np.ptp(expected)


@pytest.mark.parametrize(
    "case",
    [
        random_network(0, BANDS),
        *(pytest.param(random_network(seed, BANDS), marks=SLOW) for seed in range(1, 5)),
        *(pytest.param((each, (1, FRAMES, BANDS)), marks=SLOW) for each in (networks.convolutions, *networks.OTHERS)),
    ],
)
def test_it_is_as_exact_as_tensorflows_quantizer(case):
    examples, in_float = examples_of(case[1]), as_tflite(*case)
    ours, theirs = in_int8(in_float, examples), as_tflite(*case, examples)
    assert error_of(ours, in_float, examples) <= 1.3 * error_of(theirs, in_float, examples)
    layers = [op for op in flatbuffer.operators(ours) if op.name in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")]
    assert {op.tensors[0].dtype for op in layers} == {"int8"}
    [given], _ = flatbuffer.inputs_and_outputs(ours)
    [by_default], [exact] = (
        open_session(ours).run([given.quantize(examples[0])]),
        on_reference_kernels(ours)(examples[0]),
    )
    assert abs(by_default.astype(int) - exact).mean() < 3


@SLOW
def test_bands_of_very_different_ranges_are_evened_out_in_float():
    spread, matrix = np.geomspace(0.01, 100, BANDS, dtype=np.float32), np.random.default_rng(1).normal(size=(BANDS, 5))
    in_float = as_tflite(lambda x: tf.sin(tf.tanh(x / spread / 4) @ matrix.astype(np.float32)), (1, BANDS))
    examples = examples_of((1, BANDS), spread)
    kept, whole = (in_int8(in_float, examples, starts_in_float=choice) for choice in (True, False))
    assert error_of(kept, in_float, examples) < 0.01 < 0.05 < error_of(whole, in_float, examples)
    model = serializer.unpack(kept)
    names = [operators.op_name(model, op) for op in model.subgraphs[0].operators]
    assert names[-4:] == ["QUANTIZE", "FULLY_CONNECTED", "DEQUANTIZE", "SIN"]
