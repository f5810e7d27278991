"""Streaming cost, TFLite Micro, start-up time and long recordings. It needs the `micro` extra, and Linux."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile
import tensorflow as tf

from benchmarks import rivals
from benchmarks.race_files import ROUNDS, noise
from benchmarks.tables import print_table
from tflite_mel import Extractor, preset
from tflite_mel.converters import convert
from tflite_mel.converters.c.arena import measured_arena
from tflite_mel.converters.joined.trained import converter_for
from tflite_mel.runtime.flatbuffer import inputs_and_outputs
from tflite_mel.runtime.sessions import MicroSession
from tflite_mel.runtime.timer import median_ratio, race

# A child's peak memory would otherwise start from this process's, which holds TensorFlow.
_WITH_PEAK_MEMORY = """
import atexit, re
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
from tflite_mel.cli import main
main()
"""


def streaming_cost() -> str:
    whole, stream = Extractor(convert("yamnet", seconds=1)), Extractor(convert("yamnet", stream=160)).stream()
    clip = noise(16000)
    times = race({"clip": lambda: whole(clip), "push": lambda: stream.push(clip[:160])}, ROUNDS)
    ratio = median_ratio(times["push"], times["clip"]) * len(whole(clip))
    return f"{statistics.median(times['push']) * 1e6:.0f} µs a call, {ratio:.1f} times a frame of a 1 s clip"


def dense_step(audio: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    signal = tf.concat([state, audio], 1)
    return rivals.dense_log_mel(signal[:, :400], preset("yamnet")), signal[:, 160:]


def micro_rows() -> list[list[object]]:
    precisions = ("float32", "int16x8")
    files = {name: convert("yamnet", stream=160, precision=name, target="micro").content for name in precisions}
    files["dense float32"] = converter_for(dense_step, [[1, 160], [1, 320]]).convert()
    calls = {}
    for name, content in files.items():
        inputs = [(noise(info.shape[1])[None] * 9000).astype(info.dtype) for info in inputs_and_outputs(content)[0]]
        calls[name] = lambda session=MicroSession(content), inputs=inputs: session.run(inputs)  # noqa: B008
    times = race(calls, ROUNDS)
    return [
        [
            name,
            len(content) // 1000,
            measured_arena(content),
            f"{median_ratio(times['dense float32'], times[name]):.1f}",
        ]
        for name, content in files.items()
    ]


def extract(folder: Path, seconds: int) -> list[object]:
    with soundfile.SoundFile(folder / "a.wav", "w", 16000, 1) as file:
        for _ in range(seconds):
            file.write(noise(16000))
    command = [sys.executable, "-c", _WITH_PEAK_MEMORY, "extract", "m.tflite", "a.wav", "-o", "f.npy"]
    runs = []
    for _ in range(5):
        start = time.perf_counter()
        kilobytes = int(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.split()[-1])
        runs.append(time.perf_counter() - start)
    beyond = kilobytes * 1024 - (folder / "f.npy").stat().st_size
    return [f"{seconds} s", f"{statistics.median(runs):.2f}", f"{beyond / 1e6:.0f}"]


def main() -> None:
    print(f"Streaming yamnet, 160 samples a call: {streaming_cost()}")
    print_table("The same on TFLite Micro", ["model", "kB", "arena, bytes", "dense takes, times"], micro_rows())
    with tempfile.TemporaryDirectory() as folder:
        convert("yamnet").save(Path(folder, "m.tflite"))
        rows = (extract(Path(folder), seconds) for seconds in (1, 360, 3600))
        print_table("tflite-mel extract", ["audio", "seconds", "MB beyond the output"], rows)


if __name__ == "__main__":
    main()
