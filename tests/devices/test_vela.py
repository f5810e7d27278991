"""Vela, Arm's compiler, must put every op of an int16x8 model on an Ethos-U55."""

import re
import subprocess

import pytest

from tests.examples import example_spec
from tests.support import ROOT, model
from tflite_mel import preset

pytestmark = pytest.mark.devices

LINEAR = preset("yamnet").replace({"log": None})
SPECS = {"pcen": LINEAR.with_pcen(), "spectrogram": LINEAR.replace({"mel": None})}
LATER_STAGES = {name: example_spec(name, 1) for name in ("deltas", "energy", "per_clip")}
LATER_STAGES |= {name: example_spec(name, 0) for name in ("stretch", "mean")}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {"samples": 2400}) for name in ("yamnet", "whisper", "kaldi-fbank", "mlperf-kws", *SPECS)),
        *((name, {"stream": 160}) for name in ("yamnet", "kaldi-fbank", *SPECS)),
        *((name, {"samples": 2400}) for name in ("kaldi-mfcc", "nemo", *LATER_STAGES)),
        ("sensevoice", {"stream": 960}),
        ("deltas", {"stream": 160}),
        ("yamnet", {"stream": 441, "input_rate": 44100, "channels": 2}),
        ("tacotron2", {"stream": 512}),
        ("yamnet", {"stream": 320, "output_type": "int8"}),
        ("whisper", {"seconds": 1, "output_type": "int8"}),
    ],
)
def test_no_op_is_left_to_the_cpu(tmp_path, name, options):
    model((SPECS | LATER_STAGES).get(name, name), precision="int16x8", **options).save(tmp_path / "m.tflite")
    command = [ROOT / ".venv-devices/vela/bin/vela", "m.tflite", "--accelerator-config", "ethos-u55-128"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    counts = {unit: int(count) for unit, count in re.findall(r"(CPU|NPU) operators = (\d+)", printed)}
    assert counts["CPU"] == 0 < counts["NPU"], printed
