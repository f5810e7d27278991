"""Against the released model, which is cut in two after its front end."""

import numpy as np
import pytest

from tests.oracles import assert_preset_matches, fitted, halves, installed, runner
from tests.support import model, recordings
from tflite_mel import Extractor

pytestmark = pytest.mark.devices

MODEL = "basic_pitch/saved_models/icassp_2022/nmp.tflite"


def front_end_and_network():
    return halves(installed(MODEL), 199, (172, 264, 8))


def window(audio):
    return fitted(audio, 43844)[:, None]


def test_preset():
    front_end, _ = front_end_and_network()
    assert_preset_matches("basic-pitch", lambda x: front_end(window(x))[0], lengths=[9001, 43843, 43844])


def test_basic_pitch_gives_its_own_notes_behind_the_preset():
    whole, (_, network) = runner(installed(MODEL).read_bytes()), front_end_and_network()
    for audio in recordings(22050).values():
        for got, expected in zip(network(Extractor(model("basic-pitch"))(audio)), whole(window(audio)), strict=True):
            np.testing.assert_allclose(got, expected, atol=0.005)
