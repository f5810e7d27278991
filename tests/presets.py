"""The presets, as parameters of the tests that run them all."""

import pytest

from tests.compatibility.measures import BASELINES
from tests.support import recordings_for
from tflite_mel import presets
from tflite_mel.converters import verify

#: To keep the quick tests quick, those without a baseline run with the device tests. tests/parity has them all.
ALL = [pytest.param(name, marks=() if name in BASELINES else pytest.mark.devices) for name in presets.names()]


def verify_on_recordings(name, converted, **options):
    audio = recordings_for(converted)
    if name == "seamless":
        # One of its values is 163 dB under the peak, beyond float32. docs/presets.md gives the error.
        audio.pop("robin", None)
    return verify(converted, audio, **options)
