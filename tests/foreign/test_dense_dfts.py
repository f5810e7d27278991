"""A dense DFT is found and replaced by a fast one, however it is laid out."""

import numpy as np
import pytest
import tensorflow as tf

from tests.foreign.dense_layouts import MATRICES, WINDOW, pairs, parts, power_spectrum
from tests.foreign.models import converted
from tests.support import assert_same_in_range, voice
from tflite_mel.converters import replace
from tflite_mel.converters.recovery.dense_dft import dense_dft
from tflite_mel.runtime.sessions import open_session

QUICK = (52,)


@pytest.mark.parametrize(
    ("product", "arrangement", "matrices", "is_folded"),
    [pytest.param(*case, marks=[] if n in QUICK else pytest.mark.slow) for n, case in enumerate(pairs())],
)
def test_a_layout(product, arrangement, matrices, is_folded):
    spectrum = power_spectrum(product, arrangement, matrices, is_folded)
    result = replace(converted(lambda x: tf.math.log(spectrum(x) + 0.001), [([1, 320],)]), sample_rate=16000)
    stages = result.spec.stages_by_key.values()
    assert [(x.name, x.n_fft) for x in stages if "fourier" in x.name] == [("fourier", MATRICES[matrices][1])]
    assert [(x.length, x.hop) for x in stages if x.name == "frames"] == [(48, 16)]
    clip = voice(320, 5)[None]
    assert_same_in_range(open_session(result.content).run([clip])[0], np.log(spectrum(clip) + 0.001))


def test_columns_in_any_order_and_with_any_signs():
    random = np.random.default_rng(0)
    order, signs = random.permutation(62), random.choice([-1, 1], 62)
    found = dense_dft(np.hstack(parts(bins=range(1, 32)))[:, order] * signs * WINDOW[:, None])
    assert (found.n_fft, found.signs.tolist()) == (64, signs.tolist())
    assert (found.bins - 1 + 31 * found.is_imaginary).tolist() == order.tolist()
    np.testing.assert_allclose(found.window, WINDOW, atol=1e-6)


def test_other_matrices_are_no_dft():
    cosines = parts()[0]
    assert dense_dft(cosines + np.random.default_rng(0).normal(0, 0.02, cosines.shape)) is None
    assert dense_dft(parts(bins=np.geomspace(1, 30, 33))[0]) is None
    assert dense_dft(np.ones((48, 33))) is None
    assert dense_dft(np.zeros((48, 33))) is None
