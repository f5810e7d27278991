"""A search reports as it goes, and can be stopped. The clock here counts steps, so nothing depends on speed."""

import itertools
import logging
from types import SimpleNamespace

import librosa
import numpy as np
import pytest

from tests.support import model, voice
from tflite_mel import MelError
from tflite_mel.converters import match, verify
from tflite_mel.converters.matching import progress

AUDIO = voice(24000)
# No Spec gives these, so only a limit ends the search soon.
FEATURES = np.log(librosa.feature.melspectrogram(y=AUDIO, sr=16000, n_fft=512, hop_length=200, n_mels=40) + 1e-5)
FEATURES = FEATURES + np.random.default_rng(0).normal(0, 0.05, FEATURES.shape)
STEPS = 6000


@pytest.fixture
def clock(monkeypatch):
    """A hundredth of a second passes with each look at it."""
    state = SimpleNamespace(steps=itertools.count(), interrupt_at=None)

    def monotonic():
        if (step := next(state.steps)) == state.interrupt_at:
            raise KeyboardInterrupt
        return step / 100

    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=monotonic))
    return state


@pytest.mark.parametrize("stop", ["time limit", "interrupted"])
def test_a_stopped_search_gives_its_best(clock, caplog, stop):
    clock.interrupt_at = STEPS if stop == "interrupted" else None
    with caplog.at_level(logging.INFO, "tflite_mel"):
        found = match(AUDIO, FEATURES, sample_rate=16000, time_limit=None if clock.interrupt_at else STEPS / 100)
    assert next(clock.steps) <= STEPS + 2
    assert (found.matched, found.spec.frames.hop, found.spec.mel.bands) == (False, 200, 40)
    assert stop in found.hints[0]
    assert "best so far" in caplog.text and "hop 200" in caplog.text


def test_verify_against_takes_a_time_limit(clock):
    report = verify(model("yamnet"), AUDIO, against=FEATURES, time_limit=STEPS / 100)
    assert next(clock.steps) <= STEPS + 2
    assert "time limit" in report.causes[-1]
    assert any("perhaps your code hops by 200" in cause for cause in report.causes)


def test_a_limit_must_be_above_zero():
    with pytest.raises(MelError, match="above 0"):
        match(AUDIO, FEATURES, sample_rate=16000, time_limit=0)
