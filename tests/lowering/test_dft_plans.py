import itertools

import numpy as np
import pytest
import tensorflow as tf

from tflite_mel.backends.tensorflow import TensorFlowOps
from tflite_mel.lowering import scalar_dft, spectrum
from tflite_mel.lowering.dft_plans import DenseDft, FactoredDft, candidate_plans, cheapest_plan


@pytest.mark.parametrize(("n_fft", "length"), [(48, 48), (48, 31), (45, 45), (50, 20), (64, 64)])
def test_every_plan_gives_the_ffts_power(n_fft, length):
    random = np.random.default_rng(0)
    frames, window = random.standard_normal((3, length)), random.random(length)
    expected, rows = abs(np.fft.rfft(frames * window, n_fft)) ** 2, tf.constant(frames, tf.float32)
    for wanted in (range(n_fft // 2 + 1), range(1, n_fft // 2 + 1), range(8, 13)):
        for plan in candidate_plans(n_fft, length, wanted, compact=False):
            assert set(wanted) <= set(plan.bins), plan
            if isinstance(plan, DenseDft):
                got = spectrum.dense_power(TensorFlowOps(), rows, plan.matrix() * window[:, None])
            else:
                got = spectrum.factored_power(TensorFlowOps(), rows, window, plan)
            np.testing.assert_allclose(got, expected[:, plan.bins], atol=1e-3, err_msg=str(plan))


@pytest.mark.parametrize(
    ("n_fft", "length", "columns"), [(48, 48, 6), (48, 31, 4), (45, 45, 5), (60, 41, 6), (64, 64, 8)]
)
def test_every_scalar_plan_gives_the_ffts_power(n_fft, length, columns):
    random = np.random.default_rng(0)
    frames, window = random.standard_normal((3, length)), random.random(length)
    expected, rows = abs(np.fft.rfft(frames * window, n_fft)) ** 2, tf.constant(frames, tf.float32)
    for wanted in (range(n_fft // 2 + 1), range(8, 13)):
        for butterflies in itertools.product({False, n_fft % 2 == 0}, repeat=2):
            plan = scalar_dft.ScalarDft(FactoredDft(n_fft, length, wanted, columns), *butterflies)
            assert set(wanted) <= set(plan.bins), plan
            got = scalar_dft.scalar_power(TensorFlowOps(), rows, window, plan)
            np.testing.assert_allclose(got, expected[:, plan.bins], atol=1e-3, err_msg=str(plan))


def test_the_planner_factors_what_it_can_and_skips_unused_bins():
    assert isinstance(cheapest_plan(512, 400, range(257), compact=False), FactoredDft)
    assert isinstance(cheapest_plan(509, 400, range(255), compact=False), DenseDft)
    assert cheapest_plan(512, 400, range(4, 65), compact=False).bins.max() < 100
