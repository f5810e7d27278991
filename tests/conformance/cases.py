"""The Specs that every back end is tested on, and what it means to conform."""

import functools

import numpy as np

from tests.examples import EXAMPLES, example_spec, random_spec
from tests.support import assert_same_in_range
from tflite_mel.reference.driver import nearest_reference, reference_features

CASES = {f"{name}-{number}": functools.partial(example_spec, name, number) for name, number in EXAMPLES}
RANDOM_CASES = {f"random-{seed}": functools.partial(random_spec, seed) for seed in range(30)}


def assert_conforms(features, clips, spec):
    for got, clip in zip(features, clips, strict=True):
        assert got.shape == spec.shape(len(clip))
        expected = nearest_reference(np.asarray(got), reference_features(clip, spec), clip, spec)
        if np.ptp(expected):
            assert_same_in_range(np.asarray(got), expected)
        else:
            np.testing.assert_allclose(got, expected, rtol=1e-6)
