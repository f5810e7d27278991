"""Random functions of slices, pads, length tests and guards. Each is refused, or right at other lengths."""

import math
import random

import numpy as np
import pytest

from tests.functions.bound_samples import RATE, logs
from tests.functions.checks import noise
from tflite_mel import MelError, Spec
from tflite_mel.reference.driver import reference_features


def padded(x, before, after, mode="constant"):
    return np.pad(x, [(before, after), *[(0, 0)] * (x.ndim - 1)], mode)


def halved_if_caught(x, n):
    try:
        assert len(x) < n
    except AssertionError:
        x = x / 2
    return x


def lowered_if_caught(x, n):
    try:
        assert abs(x).max() < 50
    except AssertionError:
        x = x / 32768
    return x


def normalised(x, n):
    peak = abs(x).max()
    return x / peak if peak > 0 else x


def checked(x, n):
    assert len(x) < 1000 * n
    return x


# Each takes samples or frames, and a number of them.
WITH_A_STAGE = [
    lambda x, n: x[:n],
    lambda x, n: x[: np.minimum(len(x), n)],
    lambda x, n: x[:n] if x.shape[0] / n > 1 else x,
    lambda x, n: x[n % 5 :],
    lambda x, n: x[: -1 - n % 5],
    lambda x, n: padded(x, n % 7, n % 3),
    lambda x, n: padded(x, 0, max(0, n - len(x))),
    lambda x, n: padded(x[:n], 0, n - len(x[:n])),
    lambda x, n: padded(x, 0, n - len(x), "edge") if len(x) < n else x,
    normalised,
    checked,
]
WITH_NO_STAGE = [
    lambda x, n: x[-n:],
    lambda x, n: x[max(0, len(x) - n) // 2 :],
    lambda x, n: padded(x, max(0, n - len(x)), 0),
    lambda x, n: x * 2 if len(x) > n else x,
    lambda x, n: x * 2 if n < len(x) < 1.1 * n else x,
    lambda x, n: x * 2 if len(x) == n + 1 else x,
    lambda x, n: x[1:] if len(x) % n == 3 else x,
    lambda x, n: x * (1 + len(x) // n),
    lambda x, n: x * 2 if math.log(len(x)) > math.log(n) else x,
    lambda x, n: x[: np.array([len(x), n]).min()],
    lambda x, n: x[np.minimum(np.arange(len(x)), n)],
    halved_if_caught,
    lowered_if_caught,
]


def program(seed):
    """A function, and lengths around its bounds. Every other one has only parts that a stage can do."""
    pick = random.Random(seed)
    parts = [pick.choice(WITH_A_STAGE) for _ in range(pick.randrange(1, 3))] + [pick.choice(WITH_NO_STAGE)] * (seed % 2)
    pick.shuffle(parts)
    bounds = [int(RATE * math.exp(pick.uniform(math.log(0.3), math.log(150)))) for _ in parts]
    on_samples = pick.randrange(len(parts) + 1)

    def function(x):
        for part, bound in zip(parts[:on_samples], bounds, strict=False):
            x = part(x, bound)
        x = logs(x)
        for part, bound in zip(parts[on_samples:], bounds[on_samples:], strict=True):
            x = part(x, bound // 50)
        return x

    near = [
        int(bound * share) + more for bound in bounds for share, more in [(0.5, 0), (1, 1), (1, 3), (1.05, 0), (2, 3)]
    ]
    return function, [*near, *(int(RATE * math.exp(pick.uniform(-1.5, 6))) for _ in range(6))]


def converts(seed):
    function, lengths = program(seed)
    try:
        spec = Spec.from_function(function, sample_rate=RATE)
    except MelError as error:
        assert "test_random_bounds.py:" in str(error) or "bound_samples.py:" in str(error)
        return False
    for samples, gain in zip(lengths, [1, 1e-4, 1, 300] * len(lengths), strict=False):
        if samples >= spec.graph.timing.min_samples:
            expected = function(noise(samples, gain).astype(float))
            got = reference_features(noise(samples, gain), spec)
            assert got.shape == expected.shape, (seed, samples)
            assert abs(got - expected).max() <= 1e-3 * np.ptp(expected) + 1e-6, (seed, samples)
    return True


@pytest.mark.parametrize(("seeds", "least"), [(range(4), 1), pytest.param(range(4, 44), 20, marks=pytest.mark.slow)])
def test_each_is_refused_or_right(seeds, least):
    assert sum(map(converts, seeds)) >= least
