import pytest

from tests.examples import example_spec
from tests.support import converted_by_tensorflow, model
from tflite_mel.backends import tensorflow as tensorflow_back_end
from tflite_mel.converters.tflite import operators, serializer


def versions(content):
    """The highest of each op. TensorFlow gives that to all its uses."""
    file = serializer.unpack(content)
    ops = file.subgraphs[0].operators
    return dict(sorted((operators.op_name(file, op), file.operatorCodes[op.opcodeIndex].version) for op in ops))


@pytest.mark.parametrize("name", ["constant_q", "db", "deltas", "pcen", "per_clip", "waveform"])
def test_float_ops_have_the_versions_that_tensorflow_gives_them(name):
    spec = example_spec(name, 1)
    ours = versions(model(spec, samples=4000, target="micro").content)
    theirs = versions(converted_by_tensorflow(lambda x: tensorflow_back_end.features(x, spec.graph), [[1, 4000]]))
    assert len(common := ours.keys() & theirs.keys()) >= 8
    assert {op: ours[op] for op in common} == {op: theirs[op] for op in common}
