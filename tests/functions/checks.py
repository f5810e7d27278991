"""What the tests of each library's functions share."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.support import assert_same_in_range, recordings
from tflite_mel import Extractor, MelError, Spec
from tflite_mel.converters import convert

RATE = 16000


def as_pcm(clip):
    return (np.rint(clip * 32768).clip(-32768, 32767) / 32768).astype(np.float32)


def assert_refused_at_its_comment(function, rate, culprit=None):
    """One line of the function, or of the helper that is the culprit, ends in a phrase that the error must have."""
    lines, first = inspect.getsourcelines(culprit or function)
    [(number, code, phrase)] = [
        (first + index, *line.strip().split("  # "))
        for index, line in enumerate(lines)
        if re.search("  # (?!noqa)", line)
    ]
    with pytest.raises(MelError) as caught:
        Spec.from_function(function, sample_rate=rate)
    place, source, *rest = str(caught.value).splitlines()
    assert f"{Path(inspect.getfile(function)).name}:{number}: " in place
    assert code in source
    assert phrase in "\n".join([place, *rest])


def noise(samples, gain=1.0):
    """It grows louder, so that one part of it cannot stand for another."""
    values = np.random.default_rng(samples).uniform(-0.5, 0.5, samples) * np.linspace(0.3, 1, samples)
    return as_pcm(values) * np.float32(gain)


def features_of(sample, clip, folder):
    if sample.takes_path:
        soundfile.write(path := folder / "clip.wav", (clip * 32768).astype(np.int16), RATE)
        return sample.function(path if inspect.get_annotations(sample.function) else str(path))
    rate = {"sr": RATE} if "sr" in inspect.signature(sample.function).parameters else {}
    return sample.function(clip.copy(), **rate)


def assert_converts(sample, tmp_path):
    """Its converted file must equal it on a recording, which the proof has never heard."""
    if sample.seconds:
        with pytest.raises(MelError, match="--seconds"):
            Spec.from_function(sample.function, sample_rate=RATE)
    spec = Spec.from_function(sample.function, sample_rate=RATE, seconds=sample.seconds)
    assert sample.stages in (None, " ".join(stage.name for stage in spec.stages))
    extractor = Extractor(convert(Spec(**spec.to_dict())))
    for length in [int(sample.seconds * RATE)] if sample.seconds else [9001, 40000, 7 * RATE]:
        clip = as_pcm(np.resize(recordings()["speech-2"][RATE:], length))
        assert_same_in_range(extractor(clip), np.asarray(features_of(sample, clip, tmp_path), float))


def assert_same_results(got, expected):
    """They have the same containers, keys and constants, and each array is close within its own range."""
    if isinstance(expected, dict | tuple | list):
        assert isinstance(got, tuple if isinstance(expected, tuple) else type(expected))
        assert getattr(got, "_fields", None) == getattr(expected, "_fields", None)
        assert list(got) == list(expected) if isinstance(expected, dict) else len(got) == len(expected)
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_same_results(got[key], expected[key])
    elif np.asarray(expected).dtype.kind not in "fc":
        assert np.asarray(got).dtype.kind == np.asarray(expected).dtype.kind
        np.testing.assert_array_equal(got, expected)
    elif np.ndim(expected):
        assert got.shape == expected.shape
        assert_same_in_range(np.real(got), np.real(expected))
        assert_same_in_range(np.imag(got), np.imag(expected))
    else:
        assert type(got) is float
        assert got == pytest.approx(expected, rel=1e-4, abs=1e-7)
