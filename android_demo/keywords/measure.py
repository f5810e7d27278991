"""Scores the app's keyword model as a live stream.

    .venv/bin/python -m android_demo.keywords.measure DIGITS.tar.xz RECORDINGS

RECORDINGS is a folder of audio in which nobody says a digit by itself.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soxr

from tflite_mel import Extractor, load_audio
from tflite_mel.runtime.stream import Event

from ..make_assets import ASSETS, RATES
from .digits import RATE, TEST_TAKES, Take, read_takes

#: Each condition's peak of a word, and root mean square of white noise, in dB under full scale.
CONDITIONS = {"close, quiet room": (-12, -70), "far, quiet room": (-32, -70), "close, noisy room": (-12, -40)}
PAUSE_SECONDS = 1


def as_pcm(audio: np.ndarray) -> np.ndarray:
    return np.rint(audio * 32768).clip(-32768, 32767).astype(np.int16)


def white_noise(samples: int, level_db: float) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(samples, np.float32) * 10 ** (level_db / 20)


def dictation(takes: Sequence[Take], rate: int, peak_db: float, noise_db: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns the takes in a row, with a pause before each and after the last, and the sample at which each starts."""
    pause, parts = np.zeros(PAUSE_SECONDS * rate, np.float32), []
    for take in takes:
        parts += [pause, soxr.resample(take.audio * (10 ** (peak_db / 20) / abs(take.audio).max()), RATE, rate)]
    audio = np.concatenate([*parts, pause])
    return as_pcm(audio + white_noise(len(audio), noise_db)), np.cumsum([len(part) for part in parts])[::2]


def events_in(extractor: Extractor, pcm: np.ndarray) -> list[Event]:
    """Returns what the model's detector reports in a whole recording."""
    stream = extractor.stream()
    stream.prime()
    stream.push(pcm)
    stream.drain()
    return stream.events()


def outcomes(extractor: Extractor, takes: Sequence[Take], peak_db: float, noise_db: float) -> Counter:
    """A take is right only if its digit, and nothing else, is reported between its start and the next one's."""
    pcm, starts = dictation(takes, extractor.sample_rate, peak_db, noise_db)
    heard = [[] for _ in takes]
    for event in events_in(extractor, pcm):
        heard[max(0, np.searchsorted(starts / extractor.sample_rate, event.seconds) - 1)].append(event.index)
    pairs = zip(heard, takes, strict=True)
    return Counter("right" if got == [take.digit] else "wrong" if got else "missed" for got, take in pairs)


def measure(archive: Path, recordings: Path, rate: int) -> None:
    extractor = Extractor(ASSETS / f"keywords-{rate}.tflite")
    takes = [take for take in read_takes(archive) if take.number in TEST_TAKES]
    takes = [takes[index] for index in np.random.default_rng(0).permutation(len(takes))]
    for name, levels in CONDITIONS.items():
        found = outcomes(extractor, takes, *levels)
        print(f"{name}: {found['right'] / len(takes):.1%} right, {found['missed']} missed, {found['wrong']} wrong")
    others = {path.stem: load_audio(path, rate) for path in sorted(recordings.iterdir())}
    others |= {f"white noise at {level} dB": white_noise(60 * rate, level) for level in (-np.inf, -70, -40)}
    for name, audio in others.items():
        alarms = [event.label for event in events_in(extractor, as_pcm(audio))]
        print(f"{name}: {len(alarms)} false alarms in {len(audio) / rate:.0f} s", *alarms)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("archive", type=Path)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--rate", type=int, choices=RATES, default=RATES[0])
    measure(**vars(parser.parse_args()))
