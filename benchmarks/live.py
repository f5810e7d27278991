"""Joined wake words beside their own packages, what resampling adds, and with --hour, a long stream's memory."""

import re
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pymicro_wakeword
import pyopen_wakeword

from benchmarks.race_files import ROUNDS
from benchmarks.tables import print_table
from tflite_mel import Extractor, signals
from tflite_mel.converters import convert, join
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.timer import median_ratio, race

OPEN, MICRO = (Path(package.__file__).parent / "models" for package in (pyopen_wakeword, pymicro_wakeword))
WAKE_WORDS = {
    "openWakeWord": ("openwakeword-input", 1280, [OPEN / "embedding_model.tflite", OPEN / "alexa.tflite"]),
    "microWakeWord": ("micro-wake-word", 480, [MICRO / "hey_mycroft.tflite"]),
}
Push = Callable[[np.ndarray], object]


def pcm(rate: int, samples: int, channels: int = 1) -> np.ndarray:
    return np.stack([signals.speech_like(rate, samples) * 32768] * channels, 1).squeeze().astype(np.int16)


def original(name: str) -> Push:
    if name == "openWakeWord":
        features, head = (
            pyopen_wakeword.OpenWakeWordFeatures.from_builtin(),
            pyopen_wakeword.OpenWakeWord.from_model(OPEN / "alexa.tflite"),
        )
        return lambda chunk: [[*head.process_streaming(x)] for x in features.process_streaming(chunk.tobytes())]
    frames, word = (
        pymicro_wakeword.MicroWakeWordFeatures(),
        pymicro_wakeword.MicroWakeWord.from_config(MICRO / "hey_mycroft.json"),
    )
    return lambda chunk: [word.process_streaming(x) for x in frames.process_streaming(chunk.tobytes())]


def joined(name: str, rate: int = 16000, channels: int = 1, input_type: str = "float32") -> Model:
    front, samples, chain = WAKE_WORDS[name]
    options = {"input_rate": rate, "channels": channels, "input_type": input_type}
    return join(convert(front, stream=samples * rate // 16000, **options), chain)


def warm_call(push: Push, chunk: np.ndarray) -> Callable[[], object]:
    for _ in range(40):
        push(chunk)
    return lambda: push(chunk)


def wake_word_rows() -> Iterator[list[object]]:
    for name, (_, samples, _) in WAKE_WORDS.items():
        model, chunk = joined(name), pcm(16000, samples)
        calls = {
            "ours": warm_call(Extractor(model).stream().push, chunk),
            "original": warm_call(original(name), chunk),
            "int16": warm_call(Extractor(joined(name, input_type="int16")).stream().push, chunk),
            "stereo": warm_call(Extractor(joined(name, 48000, 2)).stream().push, pcm(48000, 3 * samples, 2)),
        }
        times = race(calls, 5 * ROUNDS)
        ratios = [f"{median_ratio(times[rival], times['ours']):.2f}" for rival in list(calls)[1:]]
        yield [
            name,
            f"{samples // 16} ms",
            f"{len(model.content) / 1000:,.0f}",
            f"{statistics.median(times['ours']) * 1e6:.0f}",
            *ratios,
        ]


def resampling_rows() -> Iterator[list[object]]:
    """What a yamnet stream of 80 ms a call gains."""
    plain = convert("yamnet", stream=1280)
    for rate, channels in ((48000, 1), (48000, 2), (44100, 1), (32000, 1), (8000, 1)):
        model = convert("yamnet", stream=rate * 8 // 100, input_rate=rate, channels=channels)
        calls = {}
        for runtime in ("litert", "c"):
            for each in (plain, model):
                chunk = pcm(each.input_format.rate, each.options.stream, each.input_format.channels)
                calls[runtime, each] = warm_call(Extractor(each, runtime=runtime).stream().push, chunk)
        times = {key: statistics.median(each) / 0.08 for key, each in race(calls, ROUNDS).items()}
        added = [f"{(times[runtime, model] - times[runtime, plain]) * 1000:.2f}" for runtime in ("litert", "c")]
        size, ops = len(model.content) - len(plain.content), len(model.operators) - len(plain.operators)
        yield [f"{rate}, {channels}", f"{size / 1000:.0f}", ops, *added]


def resident_megabytes() -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def hour_rows() -> Iterator[list[object]]:
    """The audio repeats every minute or so, and so must the scores."""
    for name in WAKE_WORDS:
        stream, minute = Extractor(joined(name, 48000, 2)).stream(), np.tile(pcm(48000, 48000 * 6, 2), (10, 1))
        memory, scores = [], []
        for _ in range(60):
            scores = [*scores[:2], np.concatenate([stream.push(chunk) for chunk in np.array_split(minute, 777)])]
            memory.append(resident_megabytes())
        yield [name, f"{memory[-1] - memory[2]:.2f}", f"{abs(scores[-1] - scores[1]).max():.2g}"]


def main() -> None:
    header = [
        "model",
        "a call",
        "kB",
        "ours, µs",
        "its own package",
        "ours with an int16 input",
        "ours from 48 kHz stereo",
    ]
    print_table("Wake words. The last three are how many times longer each takes.", header, wake_word_rows())
    header = ["input Hz, channels", "kB", "ops", ".tflite, ms a second", "C, ms a second"]
    print_table("What resampling to 16 kHz adds", header, resampling_rows())
    if "--hour" in sys.argv:
        header = ["model", "MB gained after minute 3", "largest change from minute 2 to minute 60"]
        print_table("An hour of 48 kHz stereo", header, hour_rows())


if __name__ == "__main__":
    main()
