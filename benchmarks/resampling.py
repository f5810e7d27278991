"""What resampling adds to standalone C: its time beside soxr's on this computer, and its instructions on a Cortex-M."""

import ctypes
import functools
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soxr

from benchmarks.tables import print_table
from tests.c.machines import Machine, write_files
from tests.c.resampling_cost import cost_of_stream
from tflite_mel import signals
from tflite_mel.converters import c_for_model, convert
from tflite_mel.ir.input_format import InputFormat
from tflite_mel.runtime.timer import race

SECONDS, ROUNDS = 10, 41
#: The loop over the chunks is in C, so that Python's cost of a call does not count. With no chunk size it runs a clip.
DRIVER = """#include "mel.h"
static mel_state state;
void take(const float *audio, size_t samples, size_t chunk, float *out) {
  if (!chunk) mel_run(&state, audio, samples, out);
  for (size_t done = 0; chunk && done + chunk <= samples; done += chunk) mel_push(&state, audio + done, chunk, out);
}
"""


def yamnet(rate: int, **options: object):
    return convert("yamnet", input_rate=rate, stream=InputFormat(rate, 1, 16000).whole_hops(160), **options)


@functools.cache
def compiled(rate: int) -> Callable[..., None]:
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder, {**c_for_model(yamnet(rate), "mel"), "driver.c": DRIVER})
        Machine("cc", "-O2 -march=native").build(folder, ["driver.c", "mel.c"], "-shared -fPIC")
        take = ctypes.CDLL(str(Path(folder, "program"))).take
    take.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_void_p]
    return take


def in_c(audio: np.ndarray, rate: int, chunk: int) -> Callable[[], object]:
    take, out = compiled(rate), np.empty(SECONDS * 100 * 64, np.float32)
    return lambda: take(audio.ctypes.data, len(audio), chunk, out.ctypes.data)


def host_rows() -> Iterator[list[object]]:
    """soxr always gets the whole clip, which is its fastest way."""
    plain = signals.speech_like(16000, SECONDS * 16000)
    for rate in (48000, 44100, 96000, 32000, 22050, 8000):
        audio = signals.speech_like(rate, SECONDS * rate)
        chunks = (0, rate // 100, 256, 1024)
        calls: dict[object, Callable[[], object]] = {"soxr": functools.partial(soxr.resample, audio, rate, 16000, "HQ")}
        for chunk in chunks:
            calls["with", chunk] = in_c(audio, rate, chunk)
            calls["without", chunk] = in_c(plain, 16000, round(chunk * 16000 / rate))
        times = {key: np.array(each) / SECONDS * 1e6 for key, each in race(calls, ROUNDS).items()}
        added = [times["with", chunk] - times["without", chunk] for chunk in chunks]
        yield [rate, *(f"{statistics.median(each):.0f}" for each in (times["soxr"], *added))]


def microcontroller_rows() -> Iterator[list[object]]:
    fixed = {"precision": "int16x8"}
    for core, options in (("Cortex-M4F", {}), ("Cortex-M4", fixed), ("Cortex-M55", fixed), ("Cortex-M0+", fixed)):
        with tempfile.TemporaryDirectory() as folder:
            plain = cost_of_stream(folder, core, yamnet(16000, **options))
            for rate, channels in ((48000, 1), (48000, 2), (44100, 1), (32000, 1), (8000, 1)):
                added = np.subtract(cost_of_stream(folder, core, yamnet(rate, channels=channels, **options)), plain)
                kind = "fixed point" if options else "float"
                yield [core, kind, f"{rate}, {channels}", *(f"{x:.1f}" for x in added / [1e6, 1e3, 1e3])]


def main() -> None:
    if "--no-host" not in sys.argv:
        header = ["input Hz", "soxr", "mel_run", "pushes of 10 ms", "pushes of 256", "pushes of 1,024"]
        print_table("What resampling to 16 kHz adds, in µs for each second of audio", header, host_rows())
    if "--no-emulator" not in sys.argv:
        header = ["core", "arithmetic", "input Hz, channels", "million instructions a second", "flash, kB", "RAM, kB"]
        print_table("What it adds to a stream of 10 ms a push", header, microcontroller_rows())


if __name__ == "__main__":
    main()
