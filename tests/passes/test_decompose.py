import pytest

from tests.passes.graphs import SEEDS, assert_same_features, kinds, random_graph
from tflite_mel import MelError, preset
from tflite_mel.ir import ops
from tflite_mel.lowering.floats import FloatLowering
from tflite_mel.passes import BackEnd, decomposed, folded

COMPOSITE = {ops.ClipGain, ops.Gain, ops.Log, ops.Smooth}
SIMPLE = BackEnd("simple", FloatLowering.op_types())


@pytest.mark.parametrize("seed", SEEDS)
def test_it_changes_no_feature(seed):
    for graph in (random_graph(seed), folded(random_graph(seed))):
        assert_same_features(graph, simple := decomposed(graph, SIMPLE))
        assert not kinds(simple) & COMPOSITE


def test_the_random_graphs_hold_every_composite_op():
    assert set().union(*(kinds(random_graph(seed)) for seed in SEEDS)) >= COMPOSITE


def test_an_op_that_the_back_end_has_stays_whole():
    graph = preset("yamnet").graph
    assert decomposed(graph, BackEnd("own", kinds(graph))).nodes == graph.nodes


def test_a_refusal_names_each_stage_and_gives_the_advice():
    graph = preset("yamnet").graph
    lacking = BackEnd("tiny", kinds(graph) - {ops.PowerSpectrum, ops.Matrix}, "Use a larger one.")
    with pytest.raises(MelError, match=r"no tiny form of fourier or mel\. Use a larger one\.$"):
        decomposed(graph, lacking)
