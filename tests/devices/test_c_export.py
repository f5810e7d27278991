import re
import subprocess

import numpy as np
import pytest

from tests.support import cli, model
from tflite_mel.converters import c_sources
from tflite_mel.runtime.sessions import MicroSession

pytestmark = pytest.mark.devices

DUMP = """
#include <stdio.h>
#include "kws_test_vector.h"
int main(void) {
  fwrite(kws_model, 1, KWS_MODEL_BYTES, stdout);
  fwrite(kws_test_input, sizeof kws_test_input, 1, stdout);
  fwrite(kws_test_output, sizeof kws_test_output, 1, stdout);
  return (uintptr_t)kws_model % 16;
}
"""


@pytest.mark.parametrize(("precision", "arena_limit"), [("float32", 16_000), ("int16x8", 74_000)])
def test_the_sources_compile_and_hold_the_model_and_a_true_test_vector(tmp_path, precision, arena_limit):
    converted = model("yamnet", stream=160, precision=precision)
    converted.save(tmp_path / "m.tflite")
    assert cli("export-c", "m.tflite", "-o", ".", "--name", "kws", cwd=tmp_path).returncode == 0
    (tmp_path / "dump.c").write_text(DUMP)
    subprocess.run(
        ["gcc", "-std=c11", "-Wall", "-Werror", "dump.c", "kws_model.c", "-o", "dump"], cwd=tmp_path, check=True
    )
    dumped = subprocess.run([tmp_path / "dump"], capture_output=True, check=True).stdout
    assert dumped.startswith(converted.content)

    arena = int(re.search(r"KWS_ARENA_BYTES (\d+)", (tmp_path / "kws_model.h").read_text())[1])
    assert arena <= arena_limit
    inputs, outputs = np.split(np.frombuffer(dumped[len(converted.content) :], converted.inputs[0].dtype), [8 * 160])
    session, state = MicroSession(converted.content, arena), np.zeros((1, 320), inputs.dtype)
    for chunk, stored in zip(np.split(inputs, 8), np.split(outputs, 8), strict=True):
        features, state = session.run([chunk[None], state])
        np.testing.assert_array_equal(features.ravel(), stored)


def test_the_resolver_adds_each_op_once():
    converted = model("whisper", seconds=1, precision="int16x8")
    added = re.findall(r"resolver\.Add(\w+)\(", header := c_sources(converted, "mel")["mel_ops.h"])
    assert len(set(added)) == len(added) == len({op.name for op in converted.operators})
    assert f"MicroMutableOpResolver<{len(added)}>" in header
    assert {"AveragePool2D", "Conv2D", "DepthwiseConv2D", "MaxPool2D", "Split"} <= set(added)
