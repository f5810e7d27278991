"""The microfrontend's C gives the same bits with any settings and on any processor, and is cheaper than the library."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.c.conformance import FLOAT, PCM
from tests.c.counting import SPEECH, cost_of_model
from tests.c.machines import cortex_m, features_on
from tests.devices.test_standalone_c import SANITIZERS
from tests.microfrontend import floats, hard_sounds, int8_codes, random_spec
from tflite_mel import preset
from tflite_mel.converters import c_for_model, convert
from tflite_mel.converters.c.standalone.program import Interface, write_c
from tflite_mel.reference.driver import reference_features

pytestmark = pytest.mark.devices


@pytest.mark.parametrize(("seed", "machine"), [(1, 0), (2, 3), (3, 2), (4, 7)])
def test_random_settings_under_sanitizers(tmp_path, seed, machine):
    spec = random_spec(seed).replace({"microfrontend.peak_search": ["skips", "restarts"][seed // 2 % 2]})
    [stage] = spec.stages
    samples = hard_sounds(stage.length, stage.hop)
    files = write_c(spec, Interface("mel", PCM, FLOAT, streams=True))
    for got in features_on(SANITIZERS[machine], tmp_path, files, [(samples, 0), (samples, 77)], "float32"):
        assert_array_equal(got, reference_features(floats(samples), spec).ravel())


def test_with_no_float(tmp_path):
    files = c_for_model(convert("micro-speech", stream=320, input_type="int16", output_type="int8"), "mel")
    assert not re.search(r"\b(float|double)\b", files["mel.c"])
    samples = hard_sounds(hop=320)
    for got in features_on(cortex_m("Cortex-M0+", "-Os"), tmp_path, files, [(samples, 0), (samples, 77)], "int8"):
        assert_array_equal(got, int8_codes(reference_features(floats(samples), preset("micro-speech"))).ravel())


# benchmarks/microcontroller.py counts 84,000 and 180,000 for the library.
@pytest.mark.parametrize(("core", "instructions"), [("Cortex-M4", 60_000), ("Cortex-M0+", 150_000)])
def test_a_stream_takes_fewer_instructions_than_the_library(tmp_path, core, instructions):
    converted = convert("micro-wake-word", stream=160, input_type="int16", output_type="int8")
    cost = cost_of_model(tmp_path, core, converted)
    assert_array_equal(cost.last_frame, int8_codes(reference_features(np.float64(SPEECH), converted.spec)[-1]))
    assert cost.instructions <= instructions
    assert max(cost.flash, cost.ram) <= 8_000
    assert not re.search(r"__aeabi_(u?[il]2)?[fd]|malloc", cost.symbols)
