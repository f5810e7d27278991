"""What resampling costs in standalone C, beside soxr and on a Cortex-M, and how far off it is in integers.

The arguments choose among the tables `host`, `cortex-m` and `errors`. By default it prints them all.
"""

import ctypes
import functools
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from benchmarks.tables import print_table
from tests.c.machines import Machine, write_files
from tests.c.resampling_cost import cost_of_stream
from tests.support import recordings
from tflite_mel import signals
from tflite_mel.audio.samples import in_each_channel
from tflite_mel.converters import c_for_model, convert, verify
from tflite_mel.ir.input_format import InputFormat
from tflite_mel.runtime.model import Model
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


def yamnet(rate: int, **options: Any) -> Model:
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
    # From 8 kHz, the upper bands hold only rounding noise, which needs a tolerance. It does not change the C.
    fixed = {"precision": "int16x8", "tolerance": 1}
    for core, options in (("Cortex-M4F", {}), ("Cortex-M4", fixed), ("Cortex-M55", fixed), ("Cortex-M0+", fixed)):
        with tempfile.TemporaryDirectory() as folder:
            plain = cost_of_stream(folder, core, yamnet(16000, **options))
            for rate, channels in ((48000, 1), (48000, 2), (44100, 1), (32000, 1), (8000, 1)):
                added = np.subtract(cost_of_stream(folder, core, yamnet(rate, channels=channels, **options)), plain)
                kind = "fixed point" if options else "float"
                yield [core, kind, f"{rate}, {channels}", *(f"{x:.1f}" for x in added / [1e6, 1e3, 1e3])]


def error_rows() -> Iterator[list[object]]:
    """The recordings are those that TFLITE_MEL_RECORDINGS names. Each gives its first three seconds."""
    wake_word = {"input_type": "int16", "output_type": "int8"}
    cases = [("yamnet", rate, channels) for rate, channels in ((16000, 1), (48000, 1), (44100, 2))]
    for name, rate, channels in [*cases, ("mlperf-kws", 48000, 1), ("micro-wake-word", 48000, 1)]:
        options: dict[str, Any] = wake_word if name == "micro-wake-word" else {"precision": "int16x8"}
        converted = convert(name, seconds=1, input_rate=rate, channels=channels, **options)
        starts = {key: in_each_channel(x[: 3 * rate], channels) for key, x in recordings(rate).items()}
        speech = {key: x * np.float32(0.9 / abs(x).max()) for key, x in starts.items() if "speech" in key}
        reports = [verify(converted, audio, runtime=runtime) for audio in (None, speech) for runtime in ("litert", "c")]
        errors = [f"{each.mean_error:.2g} / {each.p99_error:.2g}{' FAILED' * (not each.passed)}" for each in reports]
        yield [name, f"{rate}, {channels}", reports[0].terms.unit, *errors]


def main() -> None:
    wanted = sys.argv[1:] or ["host", "cortex-m", "errors"]
    if "host" in wanted:
        header = ["input Hz", "soxr", "mel_run", "pushes of 10 ms", "pushes of 256", "pushes of 1,024"]
        print_table("What resampling to 16 kHz adds, in µs for each second of audio", header, host_rows())
    if "cortex-m" in wanted:
        header = ["core", "arithmetic", "input Hz, channels", "million instructions a second", "flash, kB", "RAM, kB"]
        print_table("What it adds to a stream of 10 ms a push", header, microcontroller_rows())
    if "errors" in wanted:
        header = [
            "model",
            "input Hz, channels",
            "unit",
            "built-in, .tflite",
            "built-in, C",
            "speech, .tflite",
            "speech, C",
        ]
        print_table("The mean and p99 error in integers", header, error_rows())


if __name__ == "__main__":
    main()
