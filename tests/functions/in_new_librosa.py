"""The samples on librosa 1.1. test_new_librosa.py runs this where that is installed."""

import librosa
import numpy as np
import pytest

from tests.functions import samples
from tests.functions.checks import assert_converts, assert_refused_at_its_comment
from tests.functions.samples import RATE, REFUSED, SAMPLES, Sample, log_mel, mel

pytestmark = pytest.mark.filterwarnings("ignore::tflite_mel.MelWarning")

#: What librosa 0.11 cannot do.
NEW = {
    "mixed_signals": lambda y: log_mel(librosa.to_mono(y, np.clip(y, -0.05, 0.05))),
    "summed_signals": lambda y: log_mel(librosa.to_mono(y, y * 2, norm=False)),
    "peak_of_each_frame": lambda y: librosa.power_to_db(mel(y), ref=np.max, axes=-2, top_db=30),
    "peak_of_all": lambda y: librosa.amplitude_to_db(np.stack([mel(y), mel(y) * 9]), axes=None, top_db=30),
    "cepstra_with_no_floor": lambda y: librosa.feature.mfcc(y=y, sr=RATE, n_mels=30, ref=np.max, top_db=None),
}


def test_it_is_the_new_one():
    assert librosa.__version__.startswith("1.")


@pytest.mark.parametrize("name", [*SAMPLES, *NEW])
def test_it_converts(name, tmp_path):
    assert_converts(SAMPLES.get(name) or Sample(NEW[name]), tmp_path)


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_at_the_line_that_is_the_cause(name):
    assert_refused_at_its_comment(REFUSED[name], RATE, samples.CULPRITS.get(name))
