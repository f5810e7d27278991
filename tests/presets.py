"""The presets, as parameters of the tests that run them all."""

import pytest

from tests.compatibility.measures import BASELINES
from tests.support import recordings_for
from tflite_mel import presets
from tflite_mel.converters import verify

#: To keep the quick tests quick, those without a baseline run with the device tests. tests/parity has them all.
ALL = [pytest.param(name, marks=() if name in BASELINES else pytest.mark.devices) for name in presets.names()]


def within_float32(name, audio):
    # One of seamless's values for the robin is 163 dB under the peak. docs/presets.md gives the error.
    return {key: clip for key, clip in audio.items() if (name, key) != ("seamless", "robin")}


def verify_on_recordings(name, converted, **options):
    return verify(converted, within_float32(name, recordings_for(converted)), **options)
