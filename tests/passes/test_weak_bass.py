import numpy as np
import pytest

from tests.support import assert_same_in_range, model
from tflite_mel import Extractor, preset, presets
from tflite_mel.passes import folded, with_precise_bass
from tflite_mel.reference.driver import reference_features


@pytest.mark.parametrize("runtime", ["litert", "c"])
def test_faint_bass_under_a_loud_whistle(runtime):
    time = np.arange(16000) / 16000
    whistle = 0.6 * np.sin(2 * np.pi * 3000 * time + 30 * np.sin(2 * np.pi * 7 * time)) * np.sin(np.pi * time) ** 2
    noise = np.random.default_rng(0).standard_normal
    clip = (whistle + 1e-6 * noise(16000) + 5e-6 * np.diff(noise(16006), 6)).astype(np.float32)
    got, expected = Extractor(model("seamless"), runtime=runtime)(clip), reference_features(clip, preset("seamless"))
    assert_same_in_range(got, expected)


def test_no_other_preset_pays_for_it():
    graphs = {name: folded(preset(name).graph) for name in presets.names()}
    assert [name for name, graph in graphs.items() if with_precise_bass(graph).nodes != graph.nodes] == ["seamless"]
