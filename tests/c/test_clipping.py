"""Exported C counts the features that an integer output clipped."""

import ctypes
import subprocess

import numpy as np
import pytest

from tests.c.glue import Glue
from tests.c.machines import STRICT, write_files
from tests.classifiers import TONES, tflite_classifier
from tests.support import model, voice
from tflite_mel import Extractor
from tflite_mel.converters import c_for_model, c_sources, export_standalone, join
from tflite_mel.reference.driver import reference_features

pytestmark = pytest.mark.filterwarnings("ignore:tflite-micro is not installed", "ignore:Some features lie")

#: It spans -4.5 to 3.2, while yamnet's features go from -6.9 for silence to 5 for a loud tone.
NARROW = {"output_type": "int8", "output_scale": 0.03, "output_zero_point": 22, "tolerance": 99}
#: From the floor up to 2.3.
UP_FROM_THE_FLOOR = NARROW | {"output_scale": 0.036, "output_zero_point": 64}
QUIET = voice(4000) / 30
LOUD = QUIET + 1.9 * TONES[1]
COUNT = '#include "{}"\nsize_t count(const int8_t *x, size_t n) {{ return mel_count_clipped(x, n); }}\n'
CLASSIFY = """
#include "mel_classifier.h"
extern "C" int clipped(const float* audio) {
  static mel_classifier classifier;
  static bool started = classifier.start();
  return started && classifier.classify(audio) ? int(classifier.clipped()) : -1;
}
"""
HEAR = """
#include "mel_classifier.h"
extern "C" int clipped(const float* audio) {
  static mel_classifier classifier;
  if (!classifier.start() || !classifier.push(audio, 4000, [](const mel_score_t*) {})) return -1;
  return int(classifier.clipped());
}
"""


def counter(folder, files, header):
    write_files(folder, {**files, "count.c": COUNT.format(header)})
    subprocess.run(["gcc", *STRICT.split(), "-shared", "-fPIC", "count.c", "-o", "count.so"], cwd=folder, check=True)
    count = ctypes.CDLL(str(folder / "count.so")).count
    return lambda codes: count(np.ascontiguousarray(codes).ctypes, ctypes.c_size_t(codes.size))


def assert_counts_what_lies_outside(count, features, output):
    """A value that lies within a step of an end may round to that end's code."""
    low, high = output.value_range
    least, most = (((features < low + room) | (features > high - room)).sum() for room in (0, output.scale))
    assert 0 < least <= count <= most < features.size


@pytest.mark.parametrize(
    ("export", "header"), [(c_for_model, "mel.h"), pytest.param(c_sources, "mel_model.h", marks=pytest.mark.devices)]
)
def test_loud_audio_is_counted_and_the_floor_is_not(tmp_path, export, header):
    converted = model("yamnet", samples=4000, **UP_FROM_THE_FLOOR)
    count, extractor = counter(tmp_path, export(converted, "mel"), header), Extractor(converted)
    assert count(extractor(QUIET, raw=True)) == count(extractor(np.zeros(4000, "f4"), raw=True)) == 0
    features = reference_features(LOUD, converted.spec)
    assert_counts_what_lies_outside(count(extractor(LOUD, raw=True)), features, converted.outputs[0])


def test_both_ends_are_counted(tmp_path):
    converted = model("yamnet", samples=4000, precision="int16x8", **NARROW)
    count, extractor = counter(tmp_path, c_for_model(converted, "mel"), "mel.h"), Extractor(converted, runtime="c")
    clip = converted.inputs[0].rounded(1.9 * TONES[1] * (np.arange(4000) < 2000))
    codes = extractor(clip, raw=True)
    assert (codes.min(), codes.max()) == (-128, 127)
    assert_counts_what_lies_outside(count(codes), reference_features(clip, converted.spec), converted.outputs[0])


def test_a_microfrontends_own_codes_are_never_clipped(tmp_path):
    converted = model("micro-wake-word", stream=160, input_type="int16", output_type="int8")
    assert counter(tmp_path, c_for_model(converted, "mel"), "mel.h")(np.arange(-128, 128, dtype=np.int8)) == 0


@pytest.mark.devices
@pytest.mark.parametrize("streams", [False, True])
def test_the_glue_counts_what_the_front_end_clips(tmp_path, streams):
    front_end = model("yamnet", **{"stream": 160} if streams else {"samples": 4000}, **UP_FROM_THE_FLOOR)
    joined = join(front_end, tflite_classifier())
    glue = Glue(tmp_path, export_standalone(joined, "mel", network="micro").files, HEAR if streams else CLASSIFY)
    features = reference_features(LOUD, joined.spec)
    assert_counts_what_lies_outside(glue.library.clipped(LOUD.ctypes), features, front_end.outputs[0])
    assert glue.library.clipped(QUIET.ctypes) == 0
