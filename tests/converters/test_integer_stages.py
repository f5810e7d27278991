"""The later stages in int16x8, in the combinations that keyword models use."""

import numpy as np
import pytest

from tests.examples import LOG_MEL
from tests.support import voice
from tflite_mel import Extractor, MelError, Spec, preset
from tflite_mel.converters import convert, verify
from tflite_mel.stages import REGISTRY

MFCC, DECIBELS = {"mfcc": {"coefficients": 13}}, {"db": {"top_db": 80}}


def after_mel(*stages):
    return Spec(sample_rate=16000, stages=[*LOG_MEL[:-1], *stages])


SPECS = {
    "mfcc, deltas, stack": after_mel(LOG_MEL[-1], MFCC, "deltas", {"stack": {"frames": 3, "before": 1, "after": 1}}),
    "top_db, per_clip": after_mel(DECIBELS, {"per_clip": {"per_band": False}}),
    "mfcc, stretch": after_mel(DECIBELS, MFCC, "stretch"),
    "mfcc, length, mean": after_mel(LOG_MEL[-1], MFCC, {"length": {"frames": 90}}, "mean"),
    **{name: preset(name) for name in ("kaldi-mfcc", "nemo", "sensevoice")},
}


@pytest.mark.parametrize("name", SPECS)
def test_it_holds_on_padded_and_quiet_clips(name):
    converted = convert(SPECS[name], precision="int16x8", samples=2400)
    report = verify(converted, [np.pad(voice(1500), (0, 900)), voice(2400, 3) / 100])
    assert report.passed, report


@pytest.mark.parametrize("name", ["top_db, per_clip", "mfcc, stretch", "nemo"])
def test_normalised_silence_is_finite_and_steady(name):
    features = Extractor(convert(SPECS[name], precision="int16x8", samples=2400))(np.zeros(2400, np.float32))
    assert not np.ptp(features, axis=0).any()
    assert abs(features).max() <= (1.01 if "stretch" in name else 0)


def test_deltas_and_stacking_stream_after_mfccs():
    assert convert(SPECS["mfcc, deltas, stack"], precision="int16x8", stream=400).report.passed


@pytest.mark.parametrize(
    ("stages", "named"),
    [
        ([{"pcen": REGISTRY["pcen"].examples[0]}, "deltas"], "beside PCEN in a stream"),
        ([LOG_MEL[-1], {"stack": {"frames": 3, "before": 2, "pad_mode": "reflect"}}], "stack"),
    ],
)
def test_a_stream_with_no_form_is_refused_by_name(stages, named):
    with pytest.raises(MelError, match=f"no integer form of .*{named}"):
        convert(after_mel(*stages), precision="int16x8", stream=160)
