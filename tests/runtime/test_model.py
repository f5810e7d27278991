import random

import numpy as np
import pytest

from tests.support import DATA, assert_same_in_range, converted_by_tensorflow, damaged, model, voice
from tflite_mel import Extractor, MelError, MelWarning, Spec
from tflite_mel.converters import verify
from tflite_mel.converters.tflite import operators, serializer
from tflite_mel.runtime.model import Model


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: b"", "not a .tflite file"),
        (lambda content: b"RIFF" * 50, "not a .tflite file"),
        (lambda content: content[:20], "damaged or cut short"),
        (lambda content: content[:-3], "damaged"),
        (lambda content: content.replace(b'"format":5', b'"format":9'), "format 9.*Upgrade"),
        (lambda content: content.replace(b'"hop":160,"before"', b'"hop":"1","before"'), "damaged"),
        (lambda content: converted_by_tensorflow(lambda x: x + 1, [[1, 4]]), "holds no Spec"),
    ],
)
def test_a_bad_file_gets_a_clear_error(change, message):
    with pytest.raises(MelError, match=message):
        Extractor(change(model("yamnet").content))


def test_a_changed_file_still_runs_but_warns():
    with pytest.warns(MelWarning, match="has changed"):
        assert Extractor(damaged(model("yamnet")))(voice()).shape == (98, 64)


def test_a_file_that_would_crash_the_interpreter_gets_an_error():
    graph = serializer.unpack(model("yamnet", seconds=1, precision="int16x8").content)
    add = next(op for op in graph.subgraphs[0].operators if operators.op_name(graph, op) == "ADD")
    graph.subgraphs[0].tensors[add.outputs[0]].quantization.scale = [1e-30]
    with pytest.raises(MelError, match=r"damaged.*crashed"):
        Extractor(serializer.serialize(graph))


def test_the_reader_survives_random_damage():
    content, pick, refused = (DATA / "released" / "format-1-float32.tflite").read_bytes(), random.Random(0), 0
    for _ in range(500):
        broken = bytearray(content)
        for _ in range(5):
            broken[pick.randrange(len(broken))] = pick.randrange(256)
        try:
            loaded = Model(bytes(broken))
            assert loaded.operators and loaded.spec and not loaded.is_intact
        except MelError:
            refused += 1
    assert refused > 0


@pytest.mark.parametrize("path", sorted((DATA / "released").glob("*.tflite")), ids=lambda path: path.name)
def test_released_models_still_open_and_run(path):
    extractor = Extractor(path)
    assert (
        extractor.spec == Spec.load(DATA / "released" / "spec-1.yaml") == Spec.load(DATA / "released" / "spec-1.json")
    )
    stored = np.load(DATA / "released" / "features.npz")
    np.testing.assert_allclose(extractor(stored["audio"]), stored["features"], atol=0.05)
    assert verify(path).passed


def test_a_released_spec_still_means_the_same():
    stored = np.load(DATA / "released" / "features.npz")
    assert_same_in_range(Extractor(model(DATA / "released" / "spec-1.yaml"))(stored["audio"]), stored["features"])
