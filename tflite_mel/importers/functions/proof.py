"""Runs the real function and a Spec's reference on the same signals. A trace counts for nothing until they agree."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tflite_mel import signals
from tflite_mel.files.features import storage_rounding
from tflite_mel.importers.functions.calling import UsersFunction
from tflite_mel.reference.driver import nearest_reference, reference_features
from tflite_mel.spec import Spec

#: Of the features' range.
TOLERANCE = 1e-3
#: Of a value. float32's own error is a few times less.
_ROUNDING = 2e-6
SIGNALS = ("speech-like", "sweep", "noise", "quiet speech", "speech with a gap", "full scale", "silence")


@dataclass(frozen=True)
class Difference:
    """The first that was found."""

    signal: str
    samples: int
    #: Such as "by 2% of their range".
    amount: str


def probe(name: str, sample_rate: int, samples: int) -> np.ndarray:
    """One of SIGNALS. A 16-bit file holds it exactly."""
    if "speech" not in name:
        return signals.built_in(sample_rate, samples)[name]
    # Making speech is slow, so a long clip repeats it, ever louder.
    speech = np.resize(signals.speech_like(sample_rate, min(samples, 3 * sample_rate)), samples)
    speech = speech * np.linspace(0.5, 1, samples) / (40 if name == "quiet speech" else 1)
    if name == "speech with a gap":
        speech[samples // 3 : 2 * samples // 3] = 0
    hiss = np.random.default_rng(0).uniform(-1, 1, samples) * (speech != 0)
    return (np.rint(speech * 32768 + hiss) / 32768).astype(np.float32)


class Proof:
    """It keeps what the function gave, since several Specs may be tried."""

    def __init__(self, function: UsersFunction) -> None:
        self._function = function
        self._results: dict[tuple[str, int], tuple[np.ndarray, np.ndarray | BaseException]] = {}

    def result(self, samples: int, signal: str = SIGNALS[0]) -> np.ndarray | BaseException:
        """The function's features, or its error."""
        if (signal, samples) not in self._results:
            audio = probe(signal, self._function.sample_rate, samples)
            try:
                self._results[signal, samples] = audio, self._function.features(audio)
            except (Exception, SystemExit) as error:
                self._results[signal, samples] = audio, error
        return self._results[signal, samples][1]

    def is_repeatable(self, samples: int) -> bool:
        """Whether the function gives the same again."""
        first = self.result(samples)
        del self._results[SIGNALS[0], samples]
        again = self.result(samples)
        if isinstance(first, BaseException) or isinstance(again, BaseException):
            return type(first) is type(again)
        return first.shape == again.shape and np.allclose(first, again, rtol=1e-6, atol=0, equal_nan=True)

    def at_one_length(self, spec: Spec, samples: int, *, with_silence: bool) -> Difference | None:
        """On every signal. Of silence, a function that normalises gives nothing but its own rounding."""
        is_magnified = any(stage.magnifies_rounding or "branches" in key for key, stage in spec.stages_by_key.items())
        names = SIGNALS if with_silence or not is_magnified else SIGNALS[:-1]
        return next(filter(None, (self.difference(spec, samples, name) for name in names)), None)

    def at_other_lengths(self, spec: Spec, lengths: list[int]) -> Difference | None:
        """And on each side of a length at which the Spec gives one frame more."""
        steps = spec.graph.timing.steps
        edges = [steps.samples_for(steps.count(lengths[0]) + 1) - less for less in (0, 1)]
        return next(filter(None, (self.difference(spec, samples) for samples in [*lengths, *edges])), None)

    def covers(self, spec: Spec, samples: int, signal: str = SIGNALS[0]) -> bool:
        """False if either refuses the clip, which is no silent difference."""
        return samples >= spec.graph.timing.min_samples and not isinstance(self.result(samples, signal), BaseException)

    def difference(self, spec: Spec, samples: int, signal: str = SIGNALS[0]) -> Difference | None:
        """On one clip."""
        if not self.covers(spec, samples, signal):
            return None
        audio, got = self._results[signal, samples]
        assert isinstance(got, np.ndarray)
        if got.shape != spec.shape(samples):
            return Difference(signal, samples, f"in shape: {got.shape} against {spec.shape(samples)}")
        with np.errstate(all="ignore"):
            share = _excess(got, audio, spec, self._own_rounding(signal, samples))
        return Difference(signal, samples, f"by {share:.2%} of their range") if share else None

    def _own_rounding(self, signal: str, samples: int) -> Iterator[np.ndarray]:
        """How far the function's values move with the audio's last bits, unless it is random as well.

        In float32, its FFT has noise of its own, which the reference cannot show.
        """
        audio, got = self._results[signal, samples]
        assert isinstance(got, np.ndarray)
        with contextlib.suppress(Exception):
            if np.array_equal(got, self._function.features(audio), equal_nan=True):
                for shaken in _shaken(audio):
                    yield np.nan_to_num(self._function.features(shaken.astype(np.float32)) - got, posinf=0, neginf=0)


def _excess(got: np.ndarray, audio: np.ndarray, spec: Spec, own_rounding: Iterator[np.ndarray]) -> float:
    """The largest error that is past its limit, as a share of the range. Zero if there is none."""
    plain = reference_features(audio, spec)
    expected, got = map(spec.graph.as_matrix, (nearest_reference(got, plain, audio, spec), got))
    # Where the function gives NaN or infinity, as for the log of zero, there is nothing to agree with.
    is_compared = np.isfinite(got)
    if not np.isfinite(expected).all() or (not is_compared.any() and not _has_silence(audio)):
        return np.inf
    if any(stage.magnifies_rounding for stage in spec.stages_by_key.values()) and len(expected) > 1:
        is_compared &= expected.any(0)
    # Features in float16 stand for any value that rounds to them.
    error = np.where(is_compared, abs(got - expected) - storage_rounding(got), 0)
    # A vector of unlike features has small ones beside large ones, so each band is held to its own size as well.
    peak = abs(expected).max()
    spread = np.ptp(expected) if expected.size > 1 else peak
    limit = TOLERANCE * np.minimum(spread, abs(expected).max(0)) + _ROUNDING * peak
    for shaken in _shaken(audio) if np.any(error > limit) else ():
        # Some values, such as the log of a deep notch, move further than that with float32's rounding alone.
        limit = limit + abs(spec.graph.as_matrix(reference_features(shaken, spec) - plain)).max(0)
    for change in own_rounding if np.any(error > limit) else ():
        limit = limit + abs(spec.graph.as_matrix(change)).max(0)
    return float(np.max(error, where=error > limit, initial=0) / (spread or peak or 1))


def _has_silence(audio: np.ndarray) -> bool:
    return bool(np.mean(audio == 0) > 0.3)


def _shaken(audio: np.ndarray) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    return (audio * (1 + 3e-7 * random.standard_normal(len(audio))) for _ in range(3))
