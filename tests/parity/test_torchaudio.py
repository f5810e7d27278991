"""Against the vectors that make_torchaudio_vectors.py stored."""

import json

import numpy as np
import pytest

from tests.support import DATA, assert_same_in_range, assert_same_levels, assert_same_linear, model
from tflite_mel import Extractor, Spec

VECTORS = dict(np.load(DATA / "torchaudio.npz"))
MEL = Spec.from_torchaudio(n_mels=24)
DECIBELS = MEL.with_db(top_db=None)


def features(spec):
    return Extractor(model(spec))(VECTORS["audio"])


@pytest.mark.parametrize(("index", "arguments"), list(enumerate(json.loads(str(VECTORS["grid"])))))
def test_mel_spectrogram(index, arguments):
    assert_same_linear(features(Spec.from_torchaudio(**arguments)), VECTORS[f"mel_{index}"], arguments.get("power", 2))


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("db", DECIBELS),
        ("db_magnitude", Spec.from_torchaudio(n_mels=24, power=1).with_db(stype="magnitude", amin=1e-10, top_db=40)),
        ("preemphasis", DECIBELS.replace({"waveform.preemphasis": 0.97})),
    ],
)
def test_amplitude_to_db(name, spec):
    assert_same_levels(features(spec), VECTORS[name], 1)


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("mfcc", MEL.with_mfcc(13)),
        ("mfcc_log_mels", MEL.with_log(offset=1e-6).with_mfcc(13, norm=None)),
        ("kaldi", Spec.from_kaldi(snip_edges=False, subtract_mean=True, gain=1)),
    ],
)
def test_features_that_are_no_level(name, spec):
    assert_same_in_range(features(spec), VECTORS[name])


def test_deltas():
    got = features(DECIBELS.replace({"deltas": {"method": "repeated", "width": 5}}))
    assert_same_in_range(got[:, 48:], VECTORS["deltas"])
