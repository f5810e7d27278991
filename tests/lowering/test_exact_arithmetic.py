"""The microfrontend's steps in float32, on LiteRT, at the values that audio seldom reaches."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tflite_mel import Spec
from tflite_mel.converters.tflite import serializer
from tflite_mel.converters.tflite.float_builder import FloatBuilder
from tflite_mel.ir import micro_ops
from tflite_mel.lowering.microfrontend import bands, features, fft
from tflite_mel.lowering.microfrontend.exact import Exact
from tflite_mel.reference import microfrontend as reference
from tflite_mel.runtime.sessions import open_session
from tflite_mel.stages.microfrontend import Microfrontend


def run(function, *inputs):
    builder = FloatBuilder()
    builder.finish(function(Exact(builder), *(builder.input(x.shape) for x in inputs)))
    return open_session(serializer.serialize(builder.model)).run([x.astype(np.float32) for x in inputs])[0]


@pytest.mark.parametrize("radix", [2, 4])
def test_every_int16_is_divided_as_kiss_fft_does(radix):
    x = np.arange(-32768, 32768)
    got = run(lambda exact, x: fft._divided(exact, x, radix), x / 65536)
    assert_array_equal(got, (x * (32767 // radix) + 16384) >> 15)


def test_roots_beside_each_tie_and_beside_the_32_bit_limit():
    roots = np.concatenate([np.arange(70000), np.random.default_rng(0).integers(70000, 1_490_000, 50000)])
    sums = np.concatenate([roots * (roots + 1), roots * (roots + 1) + 1, 2**32 + np.arange(-3, 3)])
    expected = [min((math.isqrt(4 * x) + 1) // 2, 65535 if x < 2**32 else x) for x in sums.tolist()]
    parts = sums >> 18 << 18, sums & (511 << 9), sums & 511
    got = run(lambda exact, *parts: bands._root(exact, list(zip(parts, (18, 9, 0), strict=True))), *parts)
    assert_array_equal(got, expected)
    assert_array_equal(reference._root(sums), expected)


@pytest.mark.parametrize(
    "keys",
    [{}, {"pcan_strength": 0.8}, {"gain_bits": 15, "pcan_strength": 0}, {"gain_bits": 31, "pcan_offset": 0}],
    ids=["usual", "the gain wraps", "the ratio wraps", "the longest shift"],
)
def test_any_band_under_any_noise(keys):
    stage = Microfrontend(pcan=True, raw=True, bands=1, scale_shift=11, **keys)
    op = Spec(sample_rate=16000, stages=[stage]).graph.output.node.op
    rng = np.random.default_rng(0)
    signal, noise = (np.int64(top ** rng.random((1, 60000, 1))) - 1 for top in (910_000, 2**32))
    # One under a power of two is where a float would round up.
    noise[0, :33, 0] = 2 ** np.arange(33) - 1
    digits = noise >> micro_ops.DIGIT_BITS * np.arange(micro_ops.NOISE_DIGITS) & 127
    cleaned = reference.without_noise(signal, noise, op.noise_bits, op.least_share)
    expected = reference.logarithm(reference.pcan(cleaned, noise, op.gains, op.gain_shift), op.correction_bits, 11)
    assert_array_equal(run(lambda exact, *x: features.features(exact.xp, op, *x), signal, digits), expected)
