"""Published models as standalone C: on emulated Cortex-M cores, and on this computer against LiteRT.

It needs what .ci/devices installs. TFLITE_MEL_MODELS names the folder of the MLPerf Tiny and micro_speech models.
"""

import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from tests.c.firmware import cost_of, published
from tests.live.models import OPEN_WAKE_WORD
from tflite_mel import Extractor, signals
from tflite_mel.converters import convert, join
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.timer import median_ratio, race

_CORES = {
    "hey_mycroft": ("Cortex-M4", "Cortex-M55", "Cortex-M0+"),
    "str_ww_ref_model": ("Cortex-M4F", "Cortex-M55"),
    "micro_speech_quantized": ("Cortex-M4", "Cortex-M55", "Cortex-M0+"),
    "kws_ref_model": ("Cortex-M4F", "Cortex-M55"),
}


def on_boards(folder: Path) -> Iterator[list[str]]:
    for name, cores in _CORES.items():
        for core in cores:
            cost = cost_of(folder, core, published(name)[2])
            millions = (
                f"{count / 1e6:.2f}" for count in (cost.instructions, cost.instructions - cost.of_the_front_end)
            )
            yield [name, core, *millions, f"{cost.flash / 1000:.1f}", f"{cost.ram / 1000:.1f}"]


def raced(name: str, joined: Model) -> list[str]:
    """Races one call from Python."""
    audio = (signals.speech_like(16000, 16000)[-joined.inputs[0].shape[1] :] * 32768).astype(np.int16)
    extractors = {runtime: Extractor(joined, runtime=runtime) for runtime in ("c", "litert")}
    calls = {key: partial(x.stream().push if joined.options.stream else x, audio) for key, x in extractors.items()}
    times = race(calls, 101)
    return [name, f"{1e6 * statistics.median(times['c']):.0f}", f"{median_ratio(times['litert'], times['c']):.2f}"]


def on_this_computer() -> Iterator[list[str]]:
    yield from (raced(name, published(name)[2]) for name in _CORES)
    chain = [OPEN_WAKE_WORD / "embedding_model.tflite", OPEN_WAKE_WORD / "hey_mycroft.tflite"]
    yield raced("openWakeWord", join(convert("openwakeword-input", stream=1280), chain))


def main() -> None:
    header = ["model", "C, µs", "LiteRT"]
    print_table("One call from Python, and how many times as long LiteRT takes", header, on_this_computer())
    if "--host" not in sys.argv:
        with tempfile.TemporaryDirectory() as folder:
            header = ["model", "core", "million instructions", "after the front end", "flash, kB", "RAM, kB"]
            print_table("A second of audio", header, on_boards(Path(folder)))


if __name__ == "__main__":
    main()
