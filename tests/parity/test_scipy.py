import numpy as np
import pytest
import scipy.signal
import tensorflow as tf

from tests.oracles import clips, fitted
from tests.support import LN_MAGNITUDE, assert_same_levels, model
from tflite_mel import Extractor, preset


# The preset's own floor hides most values, so the chain is also checked with a lower one.
@pytest.mark.parametrize(("changes", "floor"), [({}, 0.01), ({"log.floor": 1e-5}, 1e-5)])
def test_perch_preset(changes, floor):
    """Perch's source calls JAX's forms of these two functions."""
    bank = tf.signal.linear_to_mel_weight_matrix(128, 513, 32000, 60, 16000, dtype=tf.float64).numpy()
    extractor = Extractor(model(preset("perch").replace(changes)))
    for audio in clips(32000, [3001, 159999, 160000]):
        clip = fitted(audio.astype(np.float64), 160000)
        *_, spectrum = scipy.signal.stft(clip, nperseg=640, noverlap=320, nfft=1024, padded=False)
        expected = 0.1 * np.log(np.maximum(abs(spectrum.T[:500]) @ bank, floor))
        assert_same_levels(extractor(audio), expected, 10 * LN_MAGNITUDE)
