"""Every stage's examples, and random lists of them, on every back end that claims them."""

import functools
import random

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from tests.examples import CLIPS, EXAMPLES, example_spec, random_spec
from tests.support import assert_same_in_range, converted_by_tensorflow, streamed
from tflite_mel import Extractor, MelError
from tflite_mel.backends import tensorflow as tensorflow_back_end
from tflite_mel.backends.tf_signal import TensorFlowArrays
from tflite_mel.converters import convert
from tflite_mel.converters.tflite import building, operators, packing
from tflite_mel.reference.driver import nearest_reference, reference_features
from tflite_mel.runtime.model import Options
from tflite_mel.stages import REGISTRY

CASES = {f"{name}-{number}": functools.partial(example_spec, name, number) for name, number in EXAMPLES}
RANDOM_CASES = {f"random-{seed}": functools.partial(random_spec, seed) for seed in range(30)}
# Each of these must have an integer form in at least one example. Any other may be refused by name.
INTEGER_STAGES = "waveform frames window fourier mel log db pcen mfcc standard min_max length patches output".split()  # noqa: SIM905


@pytest.fixture(params=[*CASES, *RANDOM_CASES])
def spec(request):
    return (CASES | RANDOM_CASES)[request.param]()


def assert_conforms(features, clips, spec):
    for got, clip in zip(features, clips, strict=True):
        assert got.shape == spec.shape(len(clip))
        assert_same_in_range(
            np.asarray(got), nearest_reference(np.asarray(got), reference_features(clip, spec), clip, spec)
        )


def test_every_stage_has_examples_and_is_in_them():
    assert {name for name, _ in EXAMPLES} == set(REGISTRY)
    for name, number in EXAMPLES:
        assert REGISTRY[name](**REGISTRY[name].examples[number]) in example_spec(name, number).stages


def test_random_specs_go_past_version_1():
    assert sum(make().version == 2 for make in RANDOM_CASES.values()) >= 10


def test_tflite_of_any_length(spec):
    clips = [CLIPS[0], CLIPS[1][:4321]]
    assert_conforms(map(Extractor(convert(spec)), clips), clips, spec)


def test_tflite_batch(spec):
    assert_conforms(Extractor(convert(spec, samples=6007, batch=2)).batch(CLIPS), CLIPS, spec)


def test_tflite_stream(spec):
    timing, pick = spec.graph.timing, random.Random(repr(spec))
    chunk = timing.steps.hop * pick.choice([1, 3])
    if timing.whole_clip:
        with pytest.raises(MelError, match="needs the whole clip"):
            convert(spec, stream=chunk)
        return
    stream, clips = Extractor(convert(spec, stream=chunk)).stream(), [CLIPS[0], CLIPS[1][: timing.min_samples + 301]]
    assert_conforms([streamed(stream, clip, pick, timing.time_axis) for clip in clips], clips, spec)


def test_tflite_for_micro(spec):
    """On LiteRT here, and on Micro itself among the device tests."""
    built = building.build(spec, Options(samples=6007, batch=2, target="micro"))
    assert not [op.name for op in built.operators if "CONV" in op.name]
    assert_conforms(Extractor(built).batch(CLIPS), CLIPS, spec)


@pytest.mark.parametrize("name", REGISTRY)
def test_tflite_integers(name):
    """`convert` holds each model that it gives to the reference."""
    converted = []
    for number in range(len(REGISTRY[name].examples)):
        spec = example_spec(name, number)
        for length in ({"samples": 6007, "batch": 2}, {"stream": 2 * spec.graph.timing.steps.hop}):
            try:
                converted.append(convert(spec, precision="int16x8", **length))
            except MelError as error:
                assert "has no integer form" in str(error) or "cannot stream" in str(error)
    assert all(model.report.passed for model in converted)
    assert converted or name not in INTEGER_STAGES


def test_tensorflow(spec):
    features = tf.function(lambda x: tensorflow_back_end.features(x, spec.graph), [tf.TensorSpec([None, None])])
    assert_conforms(features(CLIPS).numpy(), CLIPS, spec)


@pytest.mark.parametrize("name", REGISTRY)
def test_tensorflow_converts_to_builtin_ops(name):
    spec = example_spec(name, -1)
    content = converted_by_tensorflow(lambda x: tensorflow_back_end.features(x, spec.graph), [CLIPS.shape])
    graph = packing.unpack(content)
    assert "CUSTOM" not in {operators.op_name(graph, op) for op in graph.subgraphs[0].operators}
    [features] = Interpreter(model_content=content).get_signature_runner()(x=CLIPS).values()
    assert_conforms(features, CLIPS, spec)


def test_the_two_references_agree(spec):
    expected = reference_features(CLIPS[0], spec, TensorFlowArrays())
    np.testing.assert_allclose(reference_features(CLIPS[0], spec), expected, rtol=0, atol=1e-7 * np.ptp(expected))
