"""Published wake words as one file each, against their own pipelines."""

import functools
import os
import random
from pathlib import Path

import librosa
import numpy as np
import pyopen_wakeword
import pytest

from tests.support import model, streamed, voice
from tflite_mel import Extractor, load_audio
from tflite_mel.converters import join

OPEN_WAKE_WORD = Path(pyopen_wakeword.__file__).parent / "models"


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
    np.testing.assert_allclose(got[: len(expected)], expected[: len(got)], atol=0.01)
    assert_is_heard(got)
