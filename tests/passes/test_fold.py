import numpy as np
import pytest

from tests.passes.graphs import SEEDS, assert_same_features, kinds, random_graph
from tflite_mel import Spec, preset
from tflite_mel.ir import ops
from tflite_mel.passes import folded


@pytest.mark.parametrize("seed", SEEDS)
def test_it_changes_no_feature(seed):
    assert_same_features(graph := random_graph(seed), folded(graph))


def test_most_random_graphs_have_something_to_fold():
    assert sum(folded(graph).nodes != graph.nodes for graph in map(random_graph, SEEDS)) > len(SEEDS) / 2


def test_a_gain_a_preemphasis_and_a_window_go_into_the_spectrum():
    graph = folded(preset("kaldi-fbank").graph)
    assert not kinds(graph) & {ops.Gain, ops.FramePreemphasis, ops.Affine}
    [spectrum] = [node.op for node in graph.nodes if isinstance(node.op, ops.PowerSpectrum)]
    assert spectrum.emphasis == ops.FramePreemphasis(0.97, remove_mean=True)
    assert np.max(spectrum.window) == pytest.approx(32768, rel=1e-4)


def test_a_clips_own_gain_comes_just_before_the_log():
    [log] = [node for node in folded(preset("mlperf-kws").graph).nodes if node.op.is_logarithm]
    assert isinstance(log.inputs[0].op, ops.ClipGain)


def test_a_dense_dft_takes_in_its_window_and_its_filterbank():
    stages = [{"frames": {"length": 200, "hop": 80}}, "window", {"fourier_parts": {"n_fft": 256, "parts": "real"}}]
    *_, frames, product = folded(Spec(sample_rate=16000, stages=[*stages, {"mel": {"bands": 24}}]).graph).nodes
    assert isinstance(frames.op, ops.Frame)
    assert product.op.values().shape == (200, 24)
