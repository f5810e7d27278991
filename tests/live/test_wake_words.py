"""Published wake words as one file each, against their own pipelines."""

import functools
import os
import random
from pathlib import Path

import librosa
import numpy as np
import pymicro_wakeword
import pyopen_wakeword
import pytest
from ai_edge_litert import interpreter

from tests.live.models import MICRO_WAKE_WORD, OPEN_WAKE_WORD, sliding
from tests.support import model, streamed, voice
from tflite_mel import Extractor, load_audio
from tflite_mel.converters import join
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.sessions import InterpreterSession, MicroSession, open_session


@functools.cache
def spoken(word):
    """As PCM, between stretches of faint noise. Without recordings of the words, it is made-up speech."""
    folder = os.environ.get("TFLITE_MEL_WORDS")
    audio = load_audio(Path(folder, f"{word}.wav"), 16000) if folder else voice()
    padded = np.pad(audio * 32768, (48000, 16000))
    return (padded + np.random.default_rng(0).normal(0, 10, len(padded))).clip(-32768, 32767).astype(np.int16)


def assert_is_heard(scores):
    assert scores.max() > 0.9 or "TFLITE_MEL_WORDS" not in os.environ


def scores_of(joined, pcm, seed=0):
    audio = joined.input_format
    if audio.resamples:
        mono = librosa.resample(pcm / 32768, orig_sr=16000, target_sr=audio.rate)
        pcm = np.stack([mono * 1.25, mono * 0.75], 1)
    return streamed(Extractor(joined).stream(), pcm, random.Random(seed), 0)


def open_wake_word_scores(word, pcm):
    features = pyopen_wakeword.OpenWakeWordFeatures.from_builtin()
    head = pyopen_wakeword.OpenWakeWord.from_model(OPEN_WAKE_WORD / f"{word}.tflite")
    chunks = (pcm[start : start + 1280].tobytes() for start in range(0, len(pcm), 1280))
    scores = [s for chunk in chunks for x in features.process_streaming(chunk) for s in head.process_streaming(x)]
    # It starts as if it had heard 8 s of silence, which is 100 calls.
    return np.array(scores[100:])


@pytest.mark.parametrize(
    ("word", "rate", "channels"), [("alexa", 16000, 1), ("alexa", 48000, 2), ("hey_mycroft", 44100, 2)]
)
def test_open_wake_word(word, rate, channels):
    front = model("openwakeword-input", stream=rate * 8 // 100, input_rate=rate, channels=channels)
    joined = join(front, [OPEN_WAKE_WORD / "embedding_model.tflite", OPEN_WAKE_WORD / f"{word}.tflite"])
    expected, got = open_wake_word_scores(word, spoken(word)), scores_of(joined, spoken(word), rate)[:, 0]
    assert abs(len(got) - len(expected)) <= 1
    np.testing.assert_allclose(got[: len(expected)], expected[: len(got)], atol=1e-4)
    assert_is_heard(got)


def micro_wake_word_scores(word, pcm):
    original = pymicro_wakeword.MicroWakeWord.from_builtin(pymicro_wakeword.Model(word))
    scores = []
    for number, frame in enumerate(pymicro_wakeword.MicroWakeWordFeatures().process_streaming(pcm.tobytes()), 1):
        # It gives the mean of its last few scores.
        original.process_streaming_prob(frame)
        if number % original.stride == 0:
            scores.append(original._probabilities[-1])
    return np.array(scores)


@pytest.mark.parametrize(("word", "options"), [("hey_mycroft", {}), ("alexa", {"input_type": "int16"})])
def test_micro_wake_word(word, options):
    joined = join(model("micro-wake-word", stream=480, **options), MICRO_WAKE_WORD / f"{word}.tflite")
    pcm = spoken(word)
    # pymicro-wakeword's interpreter has no XNNPACK, whose int8 kernels round in another way.
    kernels = {"experimental_op_resolver_type": interpreter.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES}
    plain = Extractor._on_session(joined, InterpreterSession(joined.content, interpreter, 1, **kernels))
    got, expected = plain.stream().push(pcm)[:, 0], micro_wake_word_scores(word, pcm)
    assert 0 <= len(expected) - len(got) <= 1
    np.testing.assert_array_equal(got, expected[: len(got)])

    frames = np.concatenate([*pymicro_wakeword.MicroWakeWordFeatures().process_streaming(pcm.tobytes())], 1)
    classifier = open_session(content := (MICRO_WAKE_WORD / f"{word}.tflite").read_bytes())
    [taken], _ = flatbuffer.inputs_and_outputs(content)
    expected = [classifier.run([taken.quantize(x)])[0][0] / 256 for x in sliding(frames, 3, 3, 1)]
    np.testing.assert_array_equal(got := scores_of(joined, pcm), expected[: len(got)])
    assert_is_heard(got)


@pytest.mark.devices
@pytest.mark.parametrize(
    ("front", "chunk", "classifiers", "word"),
    [
        (
            "openwakeword-input",
            1280,
            [OPEN_WAKE_WORD / "embedding_model.tflite", OPEN_WAKE_WORD / "alexa.tflite"],
            "alexa",
        ),
        ("micro-wake-word", 480, [MICRO_WAKE_WORD / "hey_mycroft.tflite"], "hey_mycroft"),
    ],
)
def test_a_word_at_either_end_of_a_recording_is_heard(front, chunk, classifiers, word):
    extractor = Extractor(join(model(front, stream=chunk), classifiers))
    audio = load_audio(Path(os.environ["TFLITE_MEL_WORDS"], f"{word}.wav"), 16000)
    for padding in ((0, 0), (0, 48000), (48000, 0)):
        assert extractor(np.pad(audio, padding)).max() > 0.9


def test_micro_wake_word_from_48_khz_stereo():
    front = model("micro-wake-word", stream=1440, input_rate=48000, channels=2)
    assert_is_heard(got := scores_of(join(front, MICRO_WAKE_WORD / "hey_mycroft.tflite"), spoken("hey_mycroft")))
    assert got[:90].max() < 0.1


@pytest.mark.devices
@pytest.mark.parametrize("options", [{}, {"input_type": "int16", "output_type": "int8"}])
@pytest.mark.parametrize(("word", "label"), [("yes", 2), ("no", 3)])
def test_micro_speech(word, label, options):
    folder, pcm = Path(os.environ["TFLITE_MEL_MODELS"]), spoken(word)
    preprocessor = MicroSession((folder / "audio_preprocessor_int8.tflite").read_bytes())
    classifier = open_session((folder / "micro_speech_quantized.tflite").read_bytes())
    features = np.array([preprocessor.run([frame[None]])[0] for frame in sliding(pcm, 480, 320)])
    expected = np.array([classifier.run([window.reshape(1, -1)])[0][0] for window in sliding(features, 49, 1)])

    joined = join(model("micro-speech", stream=320, **options), folder / "micro_speech_quantized.tflite")
    got = streamed(Extractor(joined).stream(raw=True), pcm, random.Random(label), 0)
    assert 0 <= len(expected) - len(got) <= 1
    np.testing.assert_array_equal(got, expected[: len(got)])
    assert got[:, label].max() > 100


@pytest.mark.devices
@pytest.mark.parametrize("kind", ["openWakeWord", "microWakeWord"])
def test_two_wake_words_among_other_speech_are_two_events(kind):
    if kind == "openWakeWord":
        chain = [OPEN_WAKE_WORD / "embedding_model.tflite", OPEN_WAKE_WORD / "hey_mycroft.tflite"]
        joined = join(model("openwakeword-input", stream=1280), chain, labels=["Hey Mycroft"], threshold=0.5)
    else:
        joined = join(model("micro-wake-word", stream=480), MICRO_WAKE_WORD / "hey_mycroft.json")
    folder = Path(os.environ["TFLITE_MEL_WORDS"])
    word, other = (load_audio(folder / f"{name}.wav", 16000) for name in ("hey_mycroft", "alexa"))
    speech = load_audio(Path(os.environ["TFLITE_MEL_RECORDINGS"], "speech-1.ogg"), 16000)
    parts = [speech[:64000], word, speech[64000:128000], other, speech[128000:160000], word, speech[160000:]]
    starts = np.cumsum([0, *map(len, parts)])[[1, 5]] / 16000
    events = Extractor(joined).events(np.concatenate(parts))
    assert [event.label for event in events] == ["Hey Mycroft"] * 2
    assert all(start < event.seconds < start + 1.2 for start, event in zip(starts, events, strict=True))
