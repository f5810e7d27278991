"""Races .tflite files on whichever interpreter is installed, and prints the times as JSON. It needs only NumPy."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tflite_mel.runtime.sessions import open_session
from tflite_mel.runtime.timer import race

ROUNDS = 41


def noise(samples: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-0.5, 0.5, samples).astype(np.float32)


def caller(content: bytes, audio: np.ndarray, threads: int) -> Callable[[], np.ndarray]:
    """From an array to an array, as the rivals outside the interpreter are timed."""
    session = open_session(content, threads=threads)
    return lambda: session.run([audio[None]])[0][0]


if __name__ == "__main__":
    samples, threads, *paths = sys.argv[1:]
    audio = noise(int(samples))
    callers = {Path(path).stem: caller(Path(path).read_bytes(), audio, int(threads)) for path in paths}
    print(json.dumps(race(callers, ROUNDS)))
