"""A streaming front end and its classifiers as one file, against the same windows in NumPy."""

import random
import re

import keras
import librosa
import numpy as np
import pytest
import tensorflow as tf

from tests.c.glue import Glue
from tests.classifiers import LABELS, SAMPLES, TONES, front, keras_classifier, tflite_classifier
from tests.live.models import leaky_sum, leaky_sums, projected, projection, sliding
from tests.support import assert_same_in_range, cli, converted_by_tensorflow, model, streamed, voice
from tflite_mel import Extractor, MelError, preset
from tflite_mel.converters import c_sources, convert, export_standalone, join
from tflite_mel.reference.driver import reference_features

YAMNET = preset("yamnet")
MIRRORED = YAMNET.replace({"frames.padding": "center", "frames.pad_mode": "reflect", "output.bands_first": True})
AUDIO = voice(12000)


def rows_of(joined, audio=AUDIO, seed=0):
    rows = streamed(Extractor(joined).stream(), audio, random.Random(seed), 0)
    assert len(rows) == len(audio) // joined.options.stream - joined.metadata["stream"]["warm_up_calls"] > 1
    return rows


def assert_starts(got, expected):
    assert len(expected) - 3 <= len(got)
    assert_same_in_range(got, np.array(expected[: len(got)]))


@pytest.mark.parametrize(
    ("spec", "frames_a_call", "shape", "frames"),
    [
        (YAMNET, 1, (1, 7, 64), 7),
        (YAMNET, 3, (None, 7, 64, 1), 7),
        (YAMNET, 7, (1, 7 * 64), 7),
        (MIRRORED, 2, (1, 64, 7), 7),
        (YAMNET.replace({"deltas": {"width": 5, "order": 1}}), 4, (1, 7, 128), 7),
        (YAMNET.replace({"patches": {"frames": 7, "hop": 3}}), 1, (1, 7, 64), 1),
    ],
)
def test_a_row_a_call_from_a_window_that_slides_over_the_clip(spec, frames_a_call, shape, frames):
    joined = join(convert(spec, stream=frames_a_call * spec.graph.timing.steps.hop), projection(shape, 5))
    windows = sliding(reference_features(AUDIO, spec), frames, frames_a_call, spec.graph.timing.time_axis)
    assert_starts(rows_of(joined, seed=frames_a_call), [projected(window, 5) for window in windows])


def chained(features):
    embeddings = np.array([projected(window, 5) for window in sliding(features, 7, 3)])
    return leaky_sums(np.array([projected(projected(window, 6), 3) for window in sliding(embeddings, 4, 1)]))


def chain():
    return [projection((1, 7, 64), 5), projection((1, 4, 5), 6), leaky_sum((1, 6), 3)]


@pytest.mark.parametrize(("rate", "channels"), [(16000, 1), (44100, 2)])
def test_a_chain_gives_the_same_scores_at_any_input_rate(rate, channels):
    front_end = convert(YAMNET, stream=3 * rate // 100, input_rate=rate, channels=channels)
    audio = librosa.resample(AUDIO, orig_sr=16000, target_sr=rate)
    expected = chained(reference_features(librosa.resample(audio, orig_sr=rate, target_sr=16000), YAMNET))
    assert_starts(rows_of(join(front_end, chain()), np.stack([audio] * channels, 1)), expected)


def test_variables_start_at_the_first_frame_and_each_stream_has_its_own():
    extractor = Extractor(join(model("yamnet", stream=480), leaky_sum((1, 3, 64), 3)))
    windows = sliding(reference_features(AUDIO, YAMNET), 3, 3)
    expected = leaky_sums(np.array([projected(window, 3) for window in windows]))
    first, second = extractor.stream(), extractor.stream()
    start = first.push(AUDIO[:5000])
    second.push(-AUDIO[::-1])
    assert_starts(np.concatenate([start, first.push(AUDIO[5000:])]), expected)
    second.reset()
    np.testing.assert_array_equal(second.push(AUDIO), extractor.stream().push(AUDIO))
    assert not [op.name for op in extractor.model.operators if "VAR" in op.name]


@pytest.mark.parametrize("length", [1, 479, 480, 3000])
def test_a_recording_is_heard_as_if_silence_lay_on_both_sides(length):
    extractor, audio = Extractor(join(model("yamnet", stream=480), projection((1, 7, 64), 5))), AUDIO[2000:][:length]
    calls = -(-length // 480) + 50
    frames = reference_features(np.pad(audio, (4800, 480 * calls)), YAMNET)
    # The first call that hears the recording ends at sample 5280, where frame 30 is the latest to be complete.
    expected = [projected(frames[24 + 3 * row :][:7], 5) for row in range(calls)]
    np.testing.assert_allclose(extractor(audio), expected, atol=1e-3)

    (live := extractor.stream()).prime()
    np.testing.assert_allclose(live.push(np.pad(audio, (0, 480))[:480]), expected[:1], atol=1e-3)


def test_a_classifier_with_other_graphs():
    windows = sliding(reference_features(AUDIO, YAMNET), 3, 1)
    middle = np.sort([window.mean() for window in windows])[30:32].mean()

    def classify(x):
        return tf.cond(tf.reduce_mean(x) > middle, lambda: x[:, 0, :2] * 2, lambda: x[:, 2, :2] - 1)

    joined = join(model("yamnet", stream=160), [converted_by_tensorflow(classify, [(1, 3, 64)]), projection((1, 2), 2)])
    assert "IF" in {op.name for op in joined.operators}
    assert_starts(rows_of(joined), [projected(classify(window[None]), 2) for window in windows])


@pytest.mark.parametrize(("precision", "dtype"), [("float32", "uint8"), ("int16x8", "int8"), ("int16x8", "keras")])
def test_quantized_parts_hear_each_tone(precision, dtype):
    front_end = model("yamnet", stream=800, precision=precision)
    if dtype == "keras":
        joined = join(front_end, keras_classifier(), representative_dataset=[*TONES, *TONES])
    else:
        joined = join(front_end, tflite_classifier(dtype=dtype))
    assert joined.outputs[0].scale
    rows = rows_of(joined, np.concatenate([*TONES, TONES[2]]))
    assert rows[[0, 5, 10]].argmax(1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("input_type", ["float32", "int16"])
def test_a_whole_clip_stage_over_a_sliding_window_of_audio(input_type):
    spec = YAMNET.replace({"per_clip": {}})
    front_end = convert(spec, samples=SAMPLES, input_type=input_type)
    joined = join(front_end, projection((1, 23, 64), 5), stream=700)
    assert_starts(rows_of(joined), [projected(reference_features(x, spec), 5) for x in sliding(AUDIO, SAMPLES, 700)])
    with pytest.raises(MelError, match="no sliding window"):
        export_standalone(joined, "mel", network="micro")


def test_a_chain_behind_a_whole_clip():
    joined = join(front(), [projection((1, 23, 64), 5), projection((1, 5), 2)])
    expected = projected(projected(reference_features(AUDIO[:SAMPLES], YAMNET), 5), 2)
    np.testing.assert_allclose(Extractor(joined)(AUDIO[:SAMPLES]), expected, atol=1e-4)


def fused_lstm():
    """The stock converter no longer fuses it, so the one thing that matters is put in by hand."""
    from tflite_mel.converters.tflite import serializer

    graph = serializer.unpack(projection((1, 7, 64), 5))
    graph.subgraphs[0].tensors[graph.subgraphs[0].operators[-1].inputs[0]].isVariable = True
    return serializer.serialize(graph)


@pytest.mark.parametrize(
    ("options", "classifiers", "more", "message"),
    [
        ({"stream": 160}, lambda: leaky_sum((1, 3, 64), 3), {}, "keeps state.*--stream 480"),
        ({"stream": 1600}, lambda: projection((1, 7, 64), 5), {}, "miss some frames.*--stream 1120 or less"),
        ({"stream": 160}, lambda: projection((1, 64, 7), 5), {}, "scramble.*bands_first=true"),
        ({"stream": 160}, lambda: projection((1, 4, 5), 6), {}, "this one has 64 bands"),
        ({"stream": 160}, lambda: keras.Sequential([keras.Input((None, 64)), keras.layers.ReLU()]), {}, "fixed number"),
        ({"stream": 160}, lambda: [chain()[0], chain()[2]], {}, r"Classifier 2 takes \[1, 6\].*gives \[1, 5\]"),
        ({"stream": 160}, lambda: [chain()[0], leaky_sum((1, 2, 5), 3)], {}, "Classifier 2 keeps state.*one result"),
        ({"stream": 160}, list, {}, "from 1 to 16 classifiers"),
        ({"stream": 160}, chain, {"stream": 320}, "Leave out --stream"),
        ({"stream": 160, "batch": 2}, chain, {}, "without --batch"),
        ({}, chain, {"stream": 160}, "--seconds"),
        ({"samples": SAMPLES}, chain, {"stream": 0}, "from 1 to the front end's 4000"),
        ({"samples": SAMPLES}, lambda: [projection((1, 23, 64), 5), chain()[1]], {}, "Only a stream keeps a window"),
        ({"stream": 160}, fused_lstm, {}, "keeps state inside its FULLY_CONNECTED op"),
        ({"samples": 1360}, fused_lstm, {}, "keeps state inside its FULLY_CONNECTED op"),
    ],
)
def test_what_cannot_be_joined(options, classifiers, more, message):
    with pytest.raises(MelError, match=message):
        join(model("yamnet", **options), classifiers(), **more)


def test_the_commands(tmp_path):
    convert(YAMNET, stream=1440, input_rate=48000, channels=2).save(tmp_path / "front.tflite")
    for number, content in enumerate(chain()):
        (tmp_path / f"{number}.tflite").write_bytes(content)
    (tmp_path / "labels.txt").write_text("\n".join(LABELS))
    arguments = ["front.tflite", "0.tflite", "1.tflite", "2.tflite", "--labels", "labels.txt", "-o", "live.tflite"]
    assert "every 30 ms, after 6 calls of warm-up (0.18 s)" in cli("join", *arguments, cwd=tmp_path).stdout
    pcm = (np.stack([AUDIO, AUDIO[::-1]], 1) * 32768).astype("<i2")
    lines = cli("extract", "live.tflite", "-", input=pcm.tobytes(), cwd=tmp_path).stdout.splitlines()
    assert re.fullmatch(r"0\.030 s\tlow \S+\tmiddle \S+\thigh \S+", lines[0])
    scores = [[float(part.split()[1]) for part in line.split("\t")[1:]] for line in lines]
    np.testing.assert_allclose(scores, Extractor(tmp_path / "live.tflite")(pcm), atol=1e-3)
    with pytest.raises(MelError, match=r"has 0 samples"):
        Extractor(tmp_path / "live.tflite")(pcm[:0])


_OWN_PROGRAM = """
#include "mel_classifier.h"
#include <string.h>
extern "C" int classify(const float* audio, int samples, float* scores) {
  static mel_classifier classifier;
  int rows = 0;
  const auto keep = [&](const float* row) { memcpy(scores + MEL_SCORE_COUNT * rows++, row, 4 * MEL_SCORE_COUNT); };
  if (!classifier.start()) return -1;
  for (int done = 0; done < samples; done += 1000) classifier.push(audio + done, 1000, keep);
  return rows;
}
"""


@pytest.mark.filterwarnings("ignore:tflite-micro is not installed")
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_standalone_c_feeds_the_classifiers_the_same_windows(tmp_path, is_mirrored):
    if is_mirrored:
        joined = join(convert(MIRRORED, stream=320), projection((1, 64, 7), 5))
    else:
        joined = join(model("yamnet", stream=160), [projection((1, 7, 64), 5), leaky_sum((1, 5), 3)])
    glue, expected = (
        Glue(tmp_path, export_standalone(joined, "mel", network="micro").files, _OWN_PROGRAM),
        rows_of(joined),
    )
    scores = np.zeros((len(expected) + 9, expected.shape[1]), np.float32)
    assert 0 <= glue.library.classify(AUDIO.ctypes, len(AUDIO), scores.ctypes) - len(expected) <= 1
    assert_same_in_range(scores[: len(expected)], expected)
    assert glue.example() == 0


@pytest.mark.devices
def test_an_hour_has_no_drift():
    """The audio repeats every two seconds, and the variable forgets, so the hour must end as a short clip does."""
    front_end = convert(YAMNET, stream=44100, input_rate=44100)
    stream = Extractor(join(front_end, [projection((1, 150, 64), 5), leaky_sum((1, 5), 3)])).stream()
    audio = librosa.resample(voice(32000), orig_sr=16000, target_sr=44100)
    rows = np.concatenate([stream.push(part) for _ in range(1800) for part in np.split(audio, [12345])])
    features = reference_features(librosa.resample(np.tile(audio, 4), orig_sr=44100, target_sr=16000), YAMNET)
    steady = [projected(projected(window, 5), 3) for window in sliding(features, 150, 100)[2:4]]
    assert len(rows) == 3599
    assert_same_in_range(rows[200:], leaky_sums(np.resize(steady, rows.shape))[200:])


@pytest.mark.devices
@pytest.mark.parametrize(
    "options", [{"input_rate": 44100, "channels": 2, "stream": 441}, {"stream": 160, "precision": "int16x8"}]
)
def test_on_tflite_micro(options):
    joined = join(convert(YAMNET, target="micro", **options), chain())
    audio = np.stack([np.tile(AUDIO, 2)] * joined.input_format.channels, 1)
    got, expected = Extractor(joined, runtime="micro")(audio), Extractor(joined)(audio)
    assert abs(got - expected).max() <= 0.01 * np.ptp(expected)
    assert f"MEL_WARM_UP_CALLS {joined.warm_up_calls}\n" in c_sources(joined, "mel")["mel_model.h"]
