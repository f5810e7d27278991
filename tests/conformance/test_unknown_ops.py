"""A back end has only the ops that it lists."""

from dataclasses import dataclass

import pytest
import tensorflow as tf

from tests.c.conformance import FLOAT
from tests.examples import LOG_MEL
from tflite_mel import MelError, Spec
from tflite_mel.backends import tensorflow as tensorflow_back_end
from tflite_mel.converters import convert
from tflite_mel.converters.c.standalone.program import Interface, write_c
from tflite_mel.ir import ops
from tflite_mel.stages import REGISTRY, Stage


@dataclass(frozen=True)
class Sort(ops.Op):
    pass


class Sorted(Stage):
    name = "sorted"

    def build(self, x):
        return x.then(Sort())


@pytest.fixture
def spec(monkeypatch):
    monkeypatch.setitem(REGISTRY, "sorted", Sorted)
    return Spec(sample_rate=16000, stages=[*LOG_MEL, "sorted"])


@pytest.mark.parametrize(
    ("options", "kind"),
    [({}, "float .tflite"), ({"stream": 80}, "streaming"), ({"seconds": 1, "precision": "int16x8"}, "integer")],
)
def test_convert_refuses_it_by_the_stages_name(spec, options, kind):
    with pytest.raises(MelError, match=f"no {kind} form of sorted"):
        convert(spec, **options)


def test_tensorflow_refuses_it(spec):
    with pytest.raises(MelError, match="no TensorFlow form of sorted"):
        tensorflow_back_end.features(tf.zeros([1, 999]), spec.graph)


def test_c_refuses_it(spec):
    with pytest.raises(MelError, match="no C form of sorted"):
        write_c(spec, Interface("mel", FLOAT, FLOAT))
