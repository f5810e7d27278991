"""How many random front ends `match` recovers from a 5 s clip, so that they also give another clip's features."""

import argparse
import statistics
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from tests.front_ends import LIBRARIES, gives_the_same, random_front_end
from tflite_mel import load_audio
from tflite_mel.converters import match

OUTCOMES = ("recovered", "no match", "matched, but the second clip differs")


def clip(path: Path, sample_rate: int, samples: int) -> np.ndarray:
    """At 16 bits, as a WAV file holds it."""
    return np.round(load_audio(path, sample_rate)[:samples] * 32768) / np.float32(32768)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--first", type=int, default=3000, help="The first seed. The search was tuned on lower ones.")
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    recordings = [path for path in sorted(options.recordings.iterdir()) if len(load_audio(path, 1000)) >= 5000]

    outcomes, seconds = Counter(), {name: [] for name, *_ in LIBRARIES}
    for seed in range(options.first, options.first + options.count):
        front_end = random_front_end(seed)
        rate = front_end.sample_rate
        first = clip(recordings[seed % len(recordings)], rate, 5 * rate)
        second = clip(recordings[(seed + 1) % len(recordings)], rate, 3 * rate + 37 * seed % rate)
        features, start = front_end(first), time.perf_counter()
        found = match(first, features, sample_rate=rate)
        seconds[front_end.library].append(time.perf_counter() - start)
        outcome = 1 if not found.matched else 0 if gives_the_same(found.spec, front_end, second) else 2
        outcomes[front_end.library, outcome] += 1
        if outcome:
            print(f"seed {seed}: {OUTCOMES[outcome]}: {rate} Hz, {front_end.options}\n{found}\n", flush=True)

    def row(name: str, libraries: list[str]) -> list[object]:
        times = [duration for library in libraries for duration in seconds[library]]
        counts = [sum(outcomes[library, outcome] for library in libraries) for outcome in range(len(OUTCOMES))]
        return [name, len(times), *counts, f"{statistics.median(times):.1f}", f"{max(times):.0f}"]

    rows = [*(row(name, [name]) for name in seconds if seconds[name]), row("all", list(seconds))]
    print_table("match", ["features from", "front ends", *OUTCOMES, "median s", "longest s"], rows)


if __name__ == "__main__":
    main()
