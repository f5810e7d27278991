"""Against vectors from SpeechBrain, which needs torch."""

from tests.oracles import stored
from tests.support import assert_same_levels, model
from tflite_mel import Extractor


def test_preset():
    for audio, expected in stored("speechbrain"):
        assert_same_levels(Extractor(model("speechbrain"))(audio), expected, 1)
