"""Today's models against what commit 6ca103f made of each preset."""

import json

import numpy as np
import pytest

from tests.compatibility.measures import BASELINES, measures, options_for
from tests.support import DATA, model
from tflite_mel import Spec, preset, signals
from tflite_mel.reference.driver import reference_features

# It pads by reflection, as Magenta's did.
CORRECTED = {"onsets-frames-cqt": {"frames.pad_mode": "reflect"}}


@pytest.mark.parametrize("name", BASELINES)
def test_a_preset_keeps_its_saved_form_and_its_features(name):
    saved = BASELINES[name]["spec"]
    spec = Spec(**saved)
    assert json.dumps(spec.to_dict()) == json.dumps(saved)
    assert preset(name) == spec.replace(CORRECTED.get(name, {}))
    features = spec.graph.as_matrix(reference_features(signals.speech_like(spec.sample_rate, 4096), spec))[:24]
    expected = np.load(DATA / "released/preset-features.npz")[name]
    np.testing.assert_allclose(features, expected, rtol=0, atol=1e-6 * np.ptp(expected))


@pytest.mark.parametrize(("name", "mode"), [(name, mode) for name in BASELINES for mode in BASELINES[name]["models"]])
def test_no_model_is_larger_has_more_ops_or_leaves_more_outside_xnnpack(name, mode):
    spec, baseline = Spec(**BASELINES[name]["spec"]), BASELINES[name]["models"][mode]
    converted = model(spec, **options_for(mode, spec))
    assert converted.metadata["format"] == 1
    assert {key: value for key, value in measures(converted.content).items() if value > baseline[key]} == {}
