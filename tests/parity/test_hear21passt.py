"""Against vectors from PaSST's own package, which needs torch."""

from tests.oracles import stored
from tests.support import LN_POWER, assert_same_levels, model
from tflite_mel import Extractor


def test_preset():
    for audio, expected in stored("passt"):
        assert_same_levels(Extractor(model("passt"))(audio), expected, 5 * LN_POWER)
