import runpy
import sys
from types import SimpleNamespace

import numpy as np

from tests.support import ROOT, model, voice


class Microphone:
    """At 48 kHz: half a second of silence, half a second of voice, and then Ctrl-C."""

    samplerate = 48000.0

    def __init__(self, **_):
        self.audio = np.r_[np.zeros(24000, np.float32), np.repeat(voice(8000), 3)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        return False

    def read(self, count):
        if not len(self.audio):
            raise KeyboardInterrupt
        chunk, self.audio = np.split(self.audio, [count])
        return chunk[:, None], False


def test_the_raspberry_pi_example_draws_what_it_hears(tmp_path, monkeypatch, capsys):
    model("yamnet", stream=800).save(tmp_path / "stream.tflite")
    monkeypatch.setitem(sys.modules, "sounddevice", SimpleNamespace(InputStream=Microphone))
    runpy.run_path(str(ROOT / "examples/raspberry_pi.py"))["main"](tmp_path / "stream.tflite")
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == " " * 64
    assert "%" in "".join(lines[-8:])
