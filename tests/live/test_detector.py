"""The detector in a joined stream's graph, against a plain loop over the same scores."""

import functools
import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from tests.live.models import MICRO_WAKE_WORD, projection, weights
from tests.live.random_networks import as_tflite, each_call
from tests.live.test_incremental import BANDS, front_end, windows_of
from tests.support import cli, model, voice
from tflite_mel import Extractor, MelError
from tflite_mel.converters import join
from tflite_mel.runtime.sessions import open_session

LABELS = ["up", "down", "_silence_", "left"]
AUDIO = voice(48000) * np.repeat(np.random.default_rng(0).choice([0, 0.1, 1], 30), 1600).astype(np.float32)


@functools.cache
def classifier(kind):
    """Each class's score wanders up and down by itself, so that several often pass at once."""
    windows = np.concatenate(windows_of(front_end(2), 4))

    def network(x):
        logits = tf.reshape(x - windows.mean((0, 1)), [1, -1]) @ weights(4 * BANDS, len(LABELS))
        return logits if kind == "logits" else tf.sigmoid(logits)

    return as_tflite(network, (1, 4, BANDS), windows if kind == "int8" else ())


def expected_events(scores, threshold, smooth, ignored):
    """Returns the class that each row reports, or -1."""
    events, held = [], set()
    for row in range(len(scores)):
        means = scores[max(0, row - smooth + 1) : row + 1].astype(float).sum(0) / smooth
        held = {index for index in held if means[index] > threshold / 2}
        passing = [] if held else [n for n, mean in enumerate(means) if mean > threshold and n not in ignored]
        events.append(max(passing, key=lambda index: means[index], default=-1))
        held |= set(passing)
    return events


@pytest.mark.parametrize(
    ("kind", "precision", "threshold", "smooth"),
    [
        ("float", "float32", 0.7, 1),
        ("logits", "float32", 1.5, 4),
        ("int8", "float32", 0.75, 3),
        ("int8", "int16x8", 0.75, 3),
    ],
)
def test_it_reports_what_a_plain_loop_does(kind, precision, threshold, smooth):
    joined = join(
        front_end(2, precision=precision), classifier(kind), labels=LABELS, threshold=threshold, smooth=smooth
    )
    calls = each_call(joined, AUDIO)
    scores, events, heard = (joined.outputs[n].dequantize(np.concatenate([x[n] for x in calls])) for n in range(3))
    expected = expected_events(scores, threshold, smooth, ignored=[2])
    assert events.ravel().tolist() == expected
    assert len(set(expected)) > 2
    row = next(row for row, event in enumerate(expected) if event >= 0 and row >= smooth)
    assert heard[row, expected[row]] == pytest.approx(
        scores[row - smooth + 1 : row + 1, expected[row]].mean(), abs=2e-3
    )


@pytest.mark.devices
@pytest.mark.parametrize("precision", ["float32", "int16x8"])
def test_tflite_micro_reports_the_same(precision):
    front = front_end(2, precision=precision, **({"target": "micro"} if precision == "float32" else {}))
    joined = join(front, classifier("int8"), labels=LABELS, threshold=0.75, smooth=3)
    on_micro = Extractor._on_session(joined, open_session(joined.content, "micro"))
    expected = expected_events(on_micro.stream().push(AUDIO), 0.75, 3, [2])
    (stream := on_micro.stream()).push(AUDIO)
    assert [event.index for event in stream.events()] == [index for index in expected if index >= 0] != []


def test_a_stream_gives_each_event_once_with_its_time_and_a_pipe_prints_it(tmp_path):
    joined = join(front_end(2), classifier("float"), labels=LABELS, threshold=0.7, smooth=2, ignore=["down"])
    extractor, found = Extractor(joined), []
    pcm = (AUDIO * 32767).astype("<i2")
    rows = expected_events(extractor(pcm), 0.7, 2, ignored=[1])
    expected = [(LABELS[index], pytest.approx(0.02 * (row + 1))) for row, index in enumerate(rows) if index >= 0]
    (stream := extractor.stream()).prime()
    for chunk in np.array_split(pcm, 37):
        stream.push(chunk)
        found += stream.events()
    stream.drain()
    found += stream.events()
    assert found == extractor.events(pcm)
    assert [(event.label, event.seconds) for event in found][-5:] == expected[-5:]
    assert all(event.end >= event.seconds and event.score > 0.7 for event in found)

    joined.save(tmp_path / "live.tflite")
    lines = cli("extract", "live.tflite", "-", input=pcm.tobytes(), cwd=tmp_path).stdout.splitlines()
    assert [line.rpartition(" ")[0] for line in lines] == [f"{each.seconds:.3f} s\t{each.label}" for each in found]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0}, "over 0 and under 1"),
        ({"threshold": 50}, "over 0 and under 1"),
        ({"threshold": float("nan")}, "over 0"),
        ({"threshold": 0.5, "smooth": 101}, "from 1 to 100"),
        ({"smooth": 3}, "Add one with --threshold"),
        ({"threshold": 0.5, "ignore": ["right"]}, "not one of the labels, which are: up, down"),
        ({"threshold": 0.5, "ignore": LABELS}, "every label"),
    ],
)
def test_settings_that_could_report_nothing_are_refused(options, message):
    with pytest.raises(MelError, match=message):
        join(front_end(2), classifier("float"), labels=LABELS, **options)


def test_it_needs_a_stream_and_events_need_it():
    with pytest.raises(MelError, match="needs a stream"):
        join(model("yamnet", samples=4000), projection((1, 23, 64), 5), threshold=0.5)
    with pytest.raises(MelError, match="no detector"):
        Extractor(join(front_end(2), classifier("float"))).stream().events()


def test_a_micro_wake_word_file_stands_for_its_model(tmp_path):
    keys = json.loads((MICRO_WAKE_WORD / "hey_mycroft.json").read_text())
    (path := tmp_path / "word.json").write_text(json.dumps(keys), "utf-16")
    front = model("micro-wake-word", stream=480)
    with pytest.raises(MelError, match=r"names the model hey_mycroft\.tflite\. Put that file beside it"):
        join(front, path)
    shutil.copy(MICRO_WAKE_WORD / "hey_mycroft.tflite", tmp_path)
    joined = join(front, path, smooth=7)
    assert joined.labels == [[keys["wake_word"]]]
    assert (joined.detector.threshold, joined.detector.smooth) == (keys["micro"]["probability_cutoff"], 7)
    for text in ("[]", "{", '{"micro": {}}', json.dumps({**keys, "model": ""})):
        path.write_text(text)
        with pytest.raises(MelError, match="not a microWakeWord file"):
            join(front, path)
