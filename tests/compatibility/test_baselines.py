"""Today's models against what commit 6ca103f made of each preset."""

import numpy as np
import pytest

from tests.compatibility.instructions import instructions, products, work
from tests.compatibility.measures import BASELINES, DIFFERENCED, TUNED, UNTUNED_WORK, measures, options_for
from tests.support import DATA, model
from tflite_mel import Spec, preset, signals
from tflite_mel.reference.driver import reference_features

# It pads by reflection, as Magenta's did.
CORRECTED = {"onsets-frames-cqt": {"constant_q.pad_mode": "reflect"}}
WITH_CMSIS_NN_KERNELS = {
    "ADD",
    "AVERAGE_POOL_2D",
    "CONV_2D",
    "DEPTHWISE_CONV_2D",
    "FULLY_CONNECTED",
    "MAX_POOL_2D",
    "MUL",
}
COPIES = {"CONCATENATION", "PAD", "RESHAPE", "SPLIT", "STRIDED_SLICE"}
# For the magnitudes of a long DFT, the two bytes of each weight cost more than the faster kernels save.
SLOWER = {"tacotron2": 1.12, "onsets-frames-tflite": 1.09}


@pytest.mark.parametrize("name", BASELINES)
def test_a_preset_keeps_its_stages_and_its_features(name):
    saved = BASELINES[name]["spec"]
    spec = Spec(**saved)
    assert preset(name) == spec.replace(CORRECTED.get(name, {}))
    features = spec.graph.as_matrix(reference_features(signals.speech_like(spec.sample_rate, 4096), spec))[:24]
    expected = np.load(DATA / "released/preset-features.npz")[name]
    np.testing.assert_allclose(features, expected, rtol=0, atol=1e-6 * np.ptp(expected))


def cases(is_wanted):
    return [(name, mode) for name in BASELINES for mode in BASELINES[name]["models"] if is_wanted(mode)]


def released(name, mode):
    spec = Spec(**BASELINES[name]["spec"])
    converted = model(spec, **options_for(mode, spec))
    return converted, BASELINES[name]["models"][mode]


@pytest.mark.parametrize(("name", "mode"), cases(lambda mode: mode not in TUNED))
def test_no_model_is_larger_has_more_ops_or_leaves_more_outside_xnnpack(name, mode):
    converted, baseline = released(name, mode)
    assert {key: value for key, value in measures(converted.content).items() if value > baseline[key]} == {}


@pytest.mark.parametrize(("name", "mode"), cases(lambda mode: mode == "micro"))
def test_a_float_model_for_micro_has_no_convolution_and_less_work(name, mode):
    (converted, baseline), untuned = released(name, mode), UNTUNED_WORK[name][mode]
    share = 0.92 if name == "onsets-frames-cqt" else 0.77
    assert not [op.name for op in converted.operators if "CONV" in op.name]
    assert products(converted.content) <= share * untuned["products"]
    assert instructions(converted.content) <= share * untuned["instructions"]
    assert len(converted.content) <= TUNED[mode]["bytes"] * baseline["bytes"]


@pytest.mark.parametrize(("name", "mode"), cases(lambda mode: "int16x8" in mode))
def test_an_int16x8_model_keeps_to_the_ops_of_cmsis_nn(name, mode):
    converted, baseline = released(name, mode)
    kernels = [kernel.removeprefix("int16 ") for kernel, _ in work(converted.content)]
    if converted.spec.graph.layout.bands_first:
        kernels.remove("TRANSPOSE")
    assert set(kernels) <= WITH_CMSIS_NN_KERNELS | COPIES
    slower = SLOWER.get(name, 1) * DIFFERENCED.get(name, 1)
    assert instructions(converted.content) < slower * UNTUNED_WORK[name][mode]["instructions"]
    assert len(converted.content) <= TUNED[mode]["bytes"] * baseline["bytes"]
