"""How many random front ends `match` recovers from a 5 s clip, so that they also give another clip's features."""

import argparse
import itertools
import statistics
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from tests.front_ends import LIBRARIES, FrontEnd, gives_the_same, random_front_end
from tflite_mel import Spec, load_audio
from tflite_mel.converters import match
from tflite_mel.converters.matching.result import Match
from tflite_mel.reference.driver import reference_features

OUTCOMES = ("recovered", "but for a value named unknown", "no match", "false match")
# What the front ends may have had, for each key that a clip can leave unknown.
POSSIBLE = {
    **{key: [2.0**-23, *(10.0**-power for power in range(2, 13))] for key in ("log.floor", "db.floor")},
    "db.top_db": [None, 60, 80, 100],
    "frames.pad_mode": ["zeros", "reflect", "symmetric"],
    "frames.padding": ["none", "end"],
    "frames.remove_mean": [False, True],
}


def clip(path: Path, sample_rate: int, samples: int) -> np.ndarray:
    """At 16 bits, as a WAV file holds it."""
    return np.round(load_audio(path, sample_rate)[:samples] * 32768) / np.float32(32768)


def mended(found: Match, front_end: FrontEnd, audio: np.ndarray) -> Iterator[Spec]:
    """The Spec with other values for the keys that `match` named as unknown, and for those alone."""
    keys = [key for key in found.undetermined if key in POSSIBLE]
    for values in itertools.product(*(POSSIBLE[key] for key in keys)):
        yield (spec := found.spec.replace(dict(zip(keys, values, strict=True))))
        if "standard" in found.undetermined and spec.shape(len(audio)) == front_end(audio).shape:
            stage, excess = spec.standard, np.median(reference_features(audio, spec) - front_end(audio))
            yield spec.replace({"standard.mean": stage.mean + excess * np.array(stage.std)})


def outcome_of(found: Match, front_end: FrontEnd, second: np.ndarray) -> str:
    if not found.matched:
        return "no match"
    if gives_the_same(found.spec, front_end, second):
        return "recovered"
    is_excused = any(gives_the_same(spec, front_end, second) for spec in mended(found, front_end, second))
    return "but for a value named unknown" if is_excused else "false match"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--first", type=int, default=4000, help="The first seed. The search was tuned on lower ones.")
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
        outcome = outcome_of(found, front_end, second)
        outcomes[front_end.library, outcome] += 1
        if outcome != "recovered":
            print(f"seed {seed}: {outcome}: {rate} Hz, {front_end.options}\n{found}\n", flush=True)

    def row(name: str, libraries: list[str]) -> list[object]:
        times = [duration for library in libraries for duration in seconds[library]]
        counts = [sum(outcomes[library, outcome] for library in libraries) for outcome in OUTCOMES]
        return [name, len(times), *counts, f"{statistics.median(times):.1f}", f"{max(times):.0f}"]

    rows = [*(row(name, [name]) for name in seconds if seconds[name]), row("all", list(seconds))]
    print_table("match", ["features from", "front ends", *OUTCOMES, "median s", "longest s"], rows)


if __name__ == "__main__":
    main()
