"""Whisper's features as ONNX, beside onnx-asr's two models, on one thread: python -m benchmarks.onnx_speed"""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx_asr

from benchmarks.race_files import ROUNDS, noise
from benchmarks.tables import print_table
from tflite_mel.converters import convert
from tflite_mel.runtime.onnx_file import OnnxSession
from tflite_mel.runtime.timer import median_ratio, race

SAMPLES = 30 * 16000
RIVALS = {"onnx-asr, a dense Conv": "whisper80_conv.onnx", "onnx-asr, the STFT op": "whisper80.onnx"}


def rows() -> Iterator[list[object]]:
    audio = noise(SAMPLES)[None]
    models = {"Ours": (convert("whisper-input", format="onnx").content, [audio])}
    for name, file in RIVALS.items():
        [path] = Path(onnx_asr.__path__[0]).rglob(file)
        models[name] = path.read_bytes(), [audio, np.array([SAMPLES])]
    calls = {name: partial(OnnxSession(content).run, inputs) for name, (content, inputs) in models.items()}
    for call in calls.values():
        np.testing.assert_allclose(call()[0], calls["Ours"]()[0], atol=1e-3)
    times = race(calls, ROUNDS)
    for name, (content, _) in models.items():
        milliseconds, ratio = 1000 * statistics.median(times[name]), median_ratio(times[name], times["Ours"])
        yield [name, f"{milliseconds:.3g}", f"{ratio:.2f}", round(len(content) / 1000)]


if __name__ == "__main__":
    print_table("Whisper's 30 s on ONNX Runtime", ["Model", "ms", "Times as long as ours", "kB"], rows())
