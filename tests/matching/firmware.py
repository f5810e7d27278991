"""MFCCs as firmware computes them, in plain NumPy. None of this runs our code.

`python -m tests.matching.firmware FIRST COUNT` prints how `match` does on so many seeded random ones.
"""

import math
import random
import sys
import time
from dataclasses import dataclass

import numpy as np

from tests.support import recordings
from tflite_mel.converters import match
from tflite_mel.reference.driver import reference_features

FLT_MIN = float(np.finfo(np.float32).tiny)
#: For each rule, the bin that a corner goes to, from its frequency as a share of the rate and from the FFT's size.
WHOLE_BINS = {
    "floor of size + 1": lambda share, size: int((size + 1) * share),
    "floor": lambda share, size: int(size * share),
    "floor of bin count": lambda share, size: int((size // 2 + 1) * 2 * share),
    "round": lambda share, size: int(size * share + 0.5),
    "round, wide": lambda share, size: int(size * share + 0.5),
    "ceil": lambda share, size: math.ceil(size * share),
}


def mel(hz):
    return 2595 * math.log10(1 + hz / 700)


@dataclass(frozen=True)
class Firmware:
    rate: int = 16000
    length: int = 400
    hop: int = 160
    full_scale: int = 32768
    #: "signal", or what happens to the first sample of a frame that is emphasised alone: "scaled", "kept" or "cleared".
    emphasis: str | None = None
    coefficient: float = 0.97
    window: str = "hamming"
    periodic: bool = False
    power: int = 2
    divides_by_size: bool = False
    #: Straight in "hz" or "mel", "htk", or a key of WHOLE_BINS.
    bank: str = "mel"
    bands: int = 26
    low: float = 0
    high: float | None = None
    floor: float = 1e-10
    adds_floor: bool = False
    log_unit: float = 1
    #: "htk", "ortho", "sum" or "mean", or None for log-mel features.
    dct: str | None = "htk"
    count: int = 13
    lifter: int = 0
    #: "first", "last", "dropped", "energy first" or "energy last".
    c0: str = "first"

    @property
    def size(self):
        return 1 << (self.length - 1).bit_length()

    def __call__(self, audio):
        frames, energy = self.frames(audio.astype(float) * self.full_scale)
        cosine = np.cos(2 * np.pi * np.arange(self.length) / (self.length - (not self.periodic)))
        window = 0.54 - 0.46 * cosine if self.window == "hamming" else 0.5 - 0.5 * cosine
        spectrum = abs(np.fft.rfft(frames * window, self.size)) ** self.power
        bands = spectrum / (self.size if self.divides_by_size else 1) @ self.filters().T
        logs = self.log_unit * np.log(bands + self.floor if self.adds_floor else np.maximum(bands, self.floor))
        return (self.cepstra(logs, energy) if self.dct else logs).astype(np.float32)

    def frames(self, x):
        if self.emphasis == "signal":
            x = np.append(x[0], x[1:] - self.coefficient * x[:-1])
        raw = np.array([x[start : start + self.length] for start in range(0, len(x) - self.length + 1, self.hop)])
        frames = raw.copy()
        if self.emphasis in ("scaled", "kept", "cleared"):
            frames[:, 1:] -= self.coefficient * raw[:, :-1]
            frames[:, 0] *= {"scaled": 1 - self.coefficient, "kept": 1, "cleared": 0}[self.emphasis]
        return frames, np.log(np.maximum((raw**2).sum(1), 1e-10))

    def filters(self):
        high, bin_hz = self.high or self.rate / 2, self.rate / self.size
        mels = np.linspace(mel(self.low), mel(high), self.bands + 2)
        hz = [self.low, *(700 * (10 ** (point / 2595) - 1) for point in mels[1:-1]), high]
        filters = np.zeros((self.bands, self.size // 2 + 1))
        for band, k in np.ndindex(filters.shape):
            if self.bank in WHOLE_BINS:
                at, corners = k, [WHOLE_BINS[self.bank](f / self.rate, self.size) for f in hz[band : band + 3]]
            elif self.bank == "hz":
                at, corners = k * bin_hz, hz[band : band + 3]
            else:
                at, corners = mel(k * bin_hz), mels[band : band + 3]
            left, centre, right = corners
            if self.bank == "round, wide":
                if left <= at <= centre:
                    filters[band, k] = (at - left + 1) / (centre - left + 1)
                elif centre < at <= right:
                    filters[band, k] = 1 - (at - centre) / (right - centre + 1)
            elif left <= at < centre:
                filters[band, k] = (at - left) / (centre - left)
            elif centre <= at < right:
                filters[band, k] = (right - at) / (right - centre)
        if self.bank == "htk":
            # HTK counts its bins from 1.
            numbers = np.arange(filters.shape[1]) + 1
            filters *= (numbers >= int(self.low / bin_hz + 2.5)) & (numbers <= int(high / bin_hz + 0.5))
        return filters

    def cepstra(self, logs, energy):
        n, columns = self.bands, []
        for k in range(self.count):
            scale = {"htk": (2 / n) ** 0.5, "ortho": ((2 if k else 1) / n) ** 0.5, "sum": 1, "mean": 1 / n}[self.dct]
            lift = 1 + self.lifter / 2 * math.sin(math.pi * k / self.lifter) if self.lifter else 1
            columns.append(scale * lift * logs @ np.cos(np.pi * k * (np.arange(n) + 0.5) / n))
        level, others = [energy if "energy" in self.c0 else columns[0]], columns[1:]
        return np.column_stack(
            others if self.c0 == "dropped" else others + level if "last" in self.c0 else level + others
        )


def random_firmware(seed):
    pick = random.Random(seed).choice
    rate = pick([16000, 16000, 16000, 8000])
    length, hop = (n * rate // 16000 for n in pick([(400, 160), (400, 160), (512, 256), (480, 320), (640, 320)]))
    return Firmware(
        rate=rate,
        length=length,
        hop=hop,
        full_scale=pick([1, 32768]),
        emphasis=pick([None, "signal", "scaled", "kept", "kept", "cleared"]),
        coefficient=pick([0.97, 0.97, 0.95, 0.9375]),
        window=pick(["hamming", "hamming", "hann"]),
        periodic=pick([False, False, True]),
        power=pick([1, 2, 2]),
        divides_by_size=pick([False, False, True]),
        bank=pick(["hz", "mel", "htk", *WHOLE_BINS]),
        bands=pick([20, 23, 24, 26, 32, 40]),
        low=pick([0, 20, 50, 64, 100, 300]),
        high=pick([None, None, 7600 * rate // 16000, 4000 if rate > 8000 else 3400]),
        floor=pick([1e-6, 1e-10, 1e-12, FLT_MIN]),
        adds_floor=pick([False, True]),
        log_unit=pick([1, 1, 1, 1 / math.log(10), 10 / math.log(10), 1 / math.log(2)]),
        dct=pick(["htk", "htk", "ortho", "sum", "mean", None]),
        count=pick([13, 13, 10]),
        lifter=pick([0, 0, 22]),
        c0=pick(["first", "first", "first", "last", "dropped", "dropped", "energy first", "energy last"]),
    )


def clips(rate, first=1, *, with_silence=False):
    """Returns two recordings of different lengths, at 16 bits."""
    one, other = (np.round(recordings(rate)[f"speech-{n % 3 + 1}"] * 32768) / 32768 for n in (first - 1, first))
    if with_silence:
        one[rate : rate + rate // 4] = other[rate : rate + rate // 4] = 0
    return one[: 3 * rate], other[: 2 * rate + 77]


def serves(spec, firmware, audio):
    """Returns whether a Spec gives the firmware's features of this clip, to 0.01% of their range."""
    got, wanted = reference_features(audio, spec), firmware(audio)
    return got.shape == wanted.shape and abs(got - wanted).max() <= 1e-4 * np.ptp(wanted)


def outcome_of(found, firmware, second):
    if not found.matched:
        return "no match"
    if serves(found.spec, firmware, second):
        return "recovered"
    floors = [key for key in found.undetermined if key.endswith(".floor")]
    others = [dict.fromkeys(floors, level) for level in (1e-30, max(firmware.floor, 1e-30))]
    others += [{"frames.padding": "none"}] * ("frames.padding" in found.undetermined)
    is_excused = any(serves(found.spec.replace(changes), firmware, second) for changes in others)
    return "recovered but for a value named unknown" if is_excused else "false match"


def main(first_seed, count):
    for seed in range(first_seed, first_seed + count):
        firmware = random_firmware(seed)
        first, second = clips(firmware.rate, seed, with_silence=seed % 2)
        features, start = firmware(first), time.process_time()
        found = match(first, features, sample_rate=firmware.rate, time_limit=40)
        outcome = outcome_of(found, firmware, second)
        print(f"seed {seed}: {outcome}, {time.process_time() - start:.1f} s of CPU", flush=True)
        if outcome != "recovered":
            print(firmware, found, found.spec, sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
