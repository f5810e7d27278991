"""On a failure, `verify` names the first stage that diverges."""

import numpy as np
import pytest

from tests.support import DATA, model
from tflite_mel import preset
from tflite_mel.converters import verify
from tflite_mel.converters.tflite import serializer
from tflite_mel.runtime.model import Model

SPEC = preset("yamnet").replace({"mfcc": {"coefficients": 13}, "deltas": {"order": 1}, "standard": {"std": 3}})


def with_wrong_constant(converted, op_name, position):
    """The file's bytes, with the largest value in one op's constant half as large again."""
    file = serializer.unpack(converted.content)
    graph = file.subgraphs[0]
    op = [op for op, info in zip(graph.operators, converted.operators, strict=True) if info.name == op_name][position]
    tensor = graph.tensors[op.inputs[1]]
    values = np.frombuffer(serializer.buffer_bytes(file, tensor.buffer), np.float32).copy()
    values[values.argmax()] *= 1.5
    tensor.buffer = serializer.add_buffer(file, values.tobytes())
    return serializer.serialize(file)


@pytest.mark.parametrize("options", [{}, {"seconds": 1, "batch": 2}, {"stream": 320}], ids=str)
@pytest.mark.parametrize(
    ("op_name", "position", "stage"),
    [
        ("CONV_2D", 0, "fourier"),
        ("FULLY_CONNECTED", -2, "mel"),
        ("FULLY_CONNECTED", -1, "mfcc"),
        ("DEPTHWISE_CONV_2D", -1, "deltas"),
    ],
)
def test_a_wrong_weight_is_traced_to_its_stage(op_name, position, stage, options):
    report = verify(with_wrong_constant(model(SPEC, **options), op_name, position))
    assert not report.passed
    assert report.stage.split()[0] == stage
    assert f"the first stage that diverges is {stage}" in str(report)


def test_a_wrong_offset_is_traced_to_the_log():
    assert verify(with_wrong_constant(model("yamnet"), "ADD", -1)).stage == "log"


@pytest.mark.parametrize(
    ("file", "op_name", "stage"),
    [
        ("format-1-float32.tflite", "FULLY_CONNECTED", "mel (computed together with"),
        ("pcen/stream.tflite", "MUL", "pcen"),
        ("pcen/stream.tflite", "FULLY_CONNECTED", "mel (computed together with"),
    ],
)
def test_a_released_file_is_traced_too(file, op_name, stage):
    assert verify(with_wrong_constant(Model.load(DATA / "released" / file), op_name, -1)).stage.startswith(stage)


def test_an_integer_models_rounding_is_traced_to_its_output():
    converted = model("yamnet", seconds=1, precision="int16x8", output_type="int8")
    assert verify(converted, tolerance=0.2).stage.startswith("the output's quantization")


def test_a_pass_names_no_stage_and_every_report_names_its_reference():
    converted = model("yamnet")
    report = verify(converted)
    assert (report.stage, report.reference) == (None, "full TensorFlow")
    assert "against the NumPy reference" in str(converted.report)
