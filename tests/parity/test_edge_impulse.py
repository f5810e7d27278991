"""Against vectors from Edge Impulse's processing blocks, which are in no package."""

import numpy as np

from tests.oracles import stored
from tests.support import assert_same_in_range, model
from tflite_mel import Extractor


def test_mfe_preset():
    for audio, expected in stored("edge-impulse-mfe"):
        got = Extractor(model("edge-impulse-mfe"))(audio)
        assert got.shape == expected.shape
        # A value that lies halfway between two steps may round either way.
        assert abs(got - expected).max() <= 1 / 256
        assert np.mean(got != expected) <= 0.001


def test_mfcc_preset():
    for audio, expected in stored("edge-impulse-mfcc"):
        assert_same_in_range(Extractor(model("edge-impulse-mfcc"))(audio), expected)
