import numpy as np
import pytest
import python_speech_features

from tests.oracles import assert_preset_matches
from tflite_mel.stages.mel import Mel


def test_preset():
    def oracle(audio):
        return python_speech_features.mfcc(audio.astype(np.float64) * 32768)

    assert_preset_matches("python-speech-features", oracle, lengths=[241, 400, 401, 560, 561, 16000])


@pytest.mark.parametrize(
    ("bands", "n_fft", "rate", "fmin", "fmax"),
    [(26, 512, 16000, 0, None), (80, 512, 16000, 0, None), (40, 256, 8000, 300, 3400), (40, 1103, 44100, 20, None)],
)
def test_bank(bands, n_fft, rate, fmin, fmax):
    bank = Mel(bands=bands, fmin=fmin, fmax=fmax, scale="htk", triangles="bins", norm="peak")
    expected = python_speech_features.get_filterbanks(bands, n_fft, rate, fmin, fmax)
    np.testing.assert_allclose(bank.matrix(rate, n_fft), expected.T, atol=1e-12)
