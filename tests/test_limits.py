"""Past a limit, the refusal comes before the memory is spent."""

import subprocess
import sys

import numpy as np
import soundfile

from tests.support import model

PROGRAM = """
import resource, sys
from pathlib import Path
import numpy as np
from tflite_mel import *
from tflite_mel.converters import convert, match, verify

convert("yamnet", seconds=1)
in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 1_500_000_000,) * 2)
yamnet = preset("yamnet")
for call in sys.argv[1:]:
    try:
        eval(call)
        print("no error")
    except MelError as error:
        print(str(error).replace("\\n", " "))
"""
REFUSALS = {
    "yamnet.replace({'fourier.n_fft': 2**30})": "32768",
    "yamnet.replace({'mel.bands': 10**9})": "1024",
    "convert(yamnet.replace({'fourier.n_fft': 32749, 'frames.length': 32749}))": "no small factors",
    "convert(yamnet, samples=2**40)": "67,108,864",
    "convert(yamnet, seconds=1e9)": "67,108,864",
    "convert(yamnet, seconds=1, batch=10**6)": "4,096",
    "convert(yamnet, seconds=600, batch=4096)": "268,435,456 values",
    "convert(yamnet.replace({'frames.hop': 1}), seconds=600)": "268,435,456 values",
    "Spec.load('aliases.yaml')": "alias",
    "Spec.load('nested.yaml')": "16 levels",
    "Spec.load('/dev/zero')": "over the limit",
    "Extractor('huge.tflite')": "over the limit",
    "load_audio('slow.wav', 48000)": "claims a rate of 1 Hz",
    "match('long.wav', np.eye(40))": "16,777,216",
    "match('slow.wav', '/dev/zero')": "over the limit",
}


def test_each_limit_under_a_cap_on_memory(tmp_path):
    laughs = (f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12))
    (tmp_path / "aliases.yaml").write_text("\n".join(["l0: &l0 [ha]", *laughs]))
    (tmp_path / "nested.yaml").write_text("[" * 100_000)
    with (tmp_path / "huge.tflite").open("wb") as file:
        file.write(model("yamnet").content)
        file.truncate(2**33)
    soundfile.write(tmp_path / "slow.wav", np.zeros(10**6, np.int16), 1)
    soundfile.write(tmp_path / "long.wav", np.zeros(2**24 + 1, np.int16), 16000)
    result = subprocess.run([sys.executable, "-c", PROGRAM, *REFUSALS], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for (call, words), message in zip(REFUSALS.items(), result.stdout.splitlines(), strict=True):
        assert words in message, call
