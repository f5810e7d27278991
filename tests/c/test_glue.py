"""The C++ that `export-c` writes for TFLite Micro: the classifier's glue, and the self-tests."""

import ctypes
import os
import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tests.c.glue import Glue
from tests.classifiers import TONES, front, tflite_classifier
from tests.live.models import MICRO_WAKE_WORD, OPEN_WAKE_WORD, leaky_sum, projection, weights
from tests.support import assert_same_in_range, converted_by_tensorflow, model, voice
from tflite_mel import Extractor, MelWarning, load_audio, preset
from tflite_mel.audio.samples import in_each_channel
from tflite_mel.converters import c_sources, export_standalone, join

pytestmark = pytest.mark.filterwarnings("ignore:tflite-micro is not installed")

HEAR = """
#include "mel_classifier.h"
extern "C" int hear(const mel_sample_t* audio, int samples, int chunk, mel_score_t* scores) {
  static mel_classifier classifier;
  int rows = 0;
  const auto keep = [&](const mel_score_t* row) {
    memcpy(scores + MEL_SCORE_COUNT * rows++, row, sizeof *row * MEL_SCORE_COUNT);
  };
  if (!classifier.start() || !classifier.prime()) return -1;
  for (int done = 0; done < samples; done += chunk) {
    classifier.push(audio + done * MEL_CHANNELS, size_t(samples - done < chunk ? samples - done : chunk), keep);
  }
  return classifier.drain(keep) ? rows : -2;
}
"""
FIND_EVENTS = """
#include "mel_classifier.h"
extern "C" int find_events(const mel_sample_t* audio, int samples, int* rows_with_events) {
  static mel_classifier classifier;
  int row = 0, found = 0;
  const auto keep = [&](const mel_score_t*) {
    if (classifier.event() == 0) rows_with_events[found++] = row;
    ++row;
  };
  const bool works = classifier.start() && classifier.prime() && classifier.push(audio, size_t(samples), keep);
  return works && classifier.drain(keep) ? found : -1;
}
"""
CLASSIFY = """
#include "mel_classifier.h"
extern "C" int classifies(const float* audio) {
  static mel_classifier classifier;
  return classifier.start() && classifier.classify(audio);
}
"""
COPY = """
#include "mel_model.h"
extern "C" void copy(float* to, const float* audio) { mel_copy_input(to, audio); }
"""
BROKEN = [np.nan, np.inf, -np.inf, 3e38, -1e12]
MIRRORED = preset("yamnet").replace({"frames.padding": "center", "frames.pad_mode": "reflect", "deltas": {"width": 3}})
SLOW = pytest.mark.devices


def standalone(joined, name):
    return export_standalone(joined, name, network="micro").files


def heard(glue, joined, audio, chunk=1000):
    scores = np.zeros((len(audio) // joined.options.stream + 999, joined.outputs[0].shape[-1]), joined.outputs[0].dtype)
    rows = glue.library.hear(audio.ctypes, len(audio), chunk, scores.ctypes)
    assert rows > 0
    return joined.outputs[0].dequantize(scores[:rows])


def assert_only_the_true_model_passes(glue):
    assert glue.example() == 0
    rows = np.array(glue.scores)
    lowest, highest = rows.min(0), rows.max(0)
    for glue.constant in (0, rows[0], rows[-1], lowest, highest, lowest / 2 + highest / 2):
        assert glue.example() > 2


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        (MIRRORED, {"stream": 160}),
        pytest.param("yamnet", {"stream": 480}, marks=SLOW),
        pytest.param("yamnet", {"stream": 441, "input_rate": 44100, "channels": 2}, marks=SLOW),
        pytest.param("yamnet", {"stream": 80, "input_rate": 8000}, marks=SLOW),
        pytest.param(MIRRORED, {"stream": 960, "input_rate": 48000}, marks=SLOW),
        pytest.param("kaldi-fbank", {"stream": 480, "input_rate": 48000}, marks=SLOW),
    ],
)
def test_a_stream_hears_a_whole_recording_and_gets_over_broken_samples(tmp_path, spec, options):
    front_end = model(spec, **options)
    joined = join(front_end, [projection((1, 7, front_end.outputs[0].shape[-1]), 5), leaky_sum((1, 5), 3)])
    glue, chunk = Glue(tmp_path, standalone(joined, "mel"), HEAR), options["stream"]
    audio = in_each_channel(voice(20 * chunk + 1), joined.input_format.channels).copy()
    for samples, pushed in ((1, 1), (3 * chunk, chunk), (len(audio), 7), (len(audio) - 2, len(audio))):
        assert_same_in_range(heard(glue, joined, audio[:samples], pushed), Extractor(joined)(audio[:samples]))
    audio[100:105] = 0
    expected = heard(glue, joined, audio)
    audio.T[..., 100:105] = BROKEN
    np.testing.assert_array_equal(heard(glue, joined, audio), expected)
    glue.scores.clear()
    assert_only_the_true_model_passes(glue)


@SLOW
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_a_clip_classifier_tests_itself_and_refuses_broken_samples(tmp_path, dtype):
    glue = Glue(tmp_path, standalone(join(front(), tflite_classifier(dtype=dtype)), "mel"), CLASSIFY)
    assert_only_the_true_model_passes(glue)
    assert glue.library.classifies(TONES[0].ctypes)
    for sample in BROKEN:
        assert not glue.library.classifies(np.append(TONES[0][:-1], np.float32(sample)).ctypes)


@pytest.mark.parametrize(
    ("word", "export", "compiler"),
    [
        ("hey_mycroft", standalone, "g++"),
        pytest.param("hey_mycroft", c_sources, "clang++", marks=SLOW),
        pytest.param("okay_nabu", standalone, "clang++", marks=SLOW),
    ],
)
def test_a_wake_word_that_no_stock_signal_moves_has_a_true_self_test(tmp_path, word, export, compiler):
    files = export(join(model("micro-wake-word", stream=480), MICRO_WAKE_WORD / f"{word}.tflite"), "mel")
    assert all("Written by tflite-mel" in text[:200] for text in files.values())
    assert_only_the_true_model_passes(Glue(tmp_path, files, compiler=compiler))


@SLOW
@pytest.mark.parametrize("types", [{}, {"input_type": "int16", "output_type": "int8"}])
def test_the_glue_reads_the_detector(tmp_path, types):
    joined = join(model("micro-wake-word", stream=480, **types), MICRO_WAKE_WORD / "hey_mycroft.json")
    word = np.pad(load_audio(Path(os.environ["TFLITE_MEL_WORDS"], "hey_mycroft.wav"), 16000), 20000)
    audio, rows = joined.inputs[0].quantize(np.tile(word, 2)), np.zeros(999, np.int32)
    glue = Glue(tmp_path, standalone(joined, "mel"), FIND_EVENTS)
    assert glue.library.find_events(audio.ctypes, len(audio), rows.ctypes) == 2
    assert (rows[:2] + 1) * 0.03 == pytest.approx([event.seconds for event in Extractor(joined).events(audio)])


@SLOW
def test_open_wake_word_is_heard_with_no_silence_round_it(tmp_path):
    classifiers = [OPEN_WAKE_WORD / "embedding_model.tflite", OPEN_WAKE_WORD / "alexa.tflite"]
    joined = join(model("openwakeword-input", stream=1280), classifiers)
    glue = Glue(tmp_path, standalone(joined, "mel"), HEAR)
    assert_only_the_true_model_passes(glue)
    glue.constant = None
    assert heard(glue, joined, load_audio(Path(os.environ["TFLITE_MEL_WORDS"], "alexa.wav"), 16000)).max() > 0.9


@SLOW
def test_a_whole_model_for_micro(tmp_path):
    files = c_sources(join(front(target="micro"), tflite_classifier()), "mel")
    assert "Output 0: scores" in files["mel_model.h"]
    assert "feature" not in files["mel_model.h"] + files["mel_example.cc"] + files["mel_test_vector.h"]
    assert_only_the_true_model_passes(Glue(tmp_path, files))


@SLOW
@pytest.mark.parametrize("export", [standalone, c_sources])
def test_the_interpreter_gets_room_for_a_clip_classifiers_variables(tmp_path, export):
    owner = tf.Module()
    owner.scores, owner.squares = tf.Variable(tf.zeros([1, 3])), tf.Variable(tf.zeros([1, 3]))

    @tf.function(input_signature=[tf.TensorSpec((1, 23, 64))])
    def classify(x):
        owner.scores.assign(tf.reshape(x, [1, -1]) @ weights(23 * 64, 3))
        owner.squares.assign(owner.scores * owner.scores)
        return owner.scores + owner.squares

    classifier = tf.lite.TFLiteConverter.from_concrete_functions([classify.get_concrete_function()], owner).convert()
    files = export(join(front(target="micro"), classifier), "mel")
    assert {"CallOnce", "VarHandle", "AssignVariable"} <= set(re.findall(r"\.Add(\w+)", files["mel_ops.h"]))
    assert_only_the_true_model_passes(glue := Glue(tmp_path, files))
    assert ctypes.c_int.in_dll(glue.library, "variable_count").value == 2


@SLOW
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_front_end_for_micro_keeps_broken_samples_out_of_its_state(tmp_path, compiler):
    glue = Glue(tmp_path, c_sources(model("yamnet", stream=160), "mel"), COPY, compiler)
    assert_only_the_true_model_passes(glue)
    audio, copied = np.float32([*BROKEN, *voice(155)]), np.ones(160, np.float32)
    glue.library.copy(copied.ctypes, audio.ctypes)
    np.testing.assert_array_equal(copied, [*[0] * 5, *audio[5:]])


@SLOW
@pytest.mark.parametrize("export", [standalone, c_sources])
def test_a_classifier_that_nothing_moves_gets_no_self_test(export):
    deaf = converted_by_tensorflow(lambda x: x[:, 0, :2] * 1e-20 + 0.5, [(1, 23, 64)])
    with pytest.warns(MelWarning, match="No sound was found that changes this model's scores"):
        files = export(join(front(target="micro"), deaf), "mel")
    assert "mel_model.c" in files
    assert not [name for name in files if name.endswith(".cc")]
