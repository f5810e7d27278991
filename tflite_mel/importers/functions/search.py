"""Traces a function at several lengths, until one trace gives a Spec that the proof accepts."""

from collections.abc import Callable, Iterator
from typing import Any, TypeGuard

import numpy as np

from tflite_mel.errors import MelError, warn
from tflite_mel.importers.functions.calling import UsersFunction, raised
from tflite_mel.importers.functions.preparing import USUAL, checked_length, prepared
from tflite_mel.importers.functions.proof import Difference, Proof, probe
from tflite_mel.importers.functions.refusals import (
    ChangesAlongTime,
    Line,
    NeedsLength,
    Randomness,
    Refusal,
    Runaway,
    Unknown,
    at,
)
from tflite_mel.importers.functions.running import Run, traced
from tflite_mel.spec import Spec
from tflite_mel.stages.base import MAX_SAMPLES

#: In seconds. They are no round numbers, so that no rule gives the right count by chance.
_SHORT, _LONG, _VERY_LONG = 0.4513, 4.7129, 33.0917
#: The longest clip, in seconds, near which a function may take another course.
MAX_THRESHOLD = 300
#: The seconds of audio after which the search gives up, and the readings and questions that it tries at one length.
_MAX_TRACED, _MAX_CHOICES, _MAX_QUESTIONS = 600, 100, 6


def from_function(
    function: Callable[..., Any], *, sample_rate: int | None, seconds: float | None, samples: int | None
) -> Spec:
    """See `Spec.from_function`."""
    if seconds is not None and samples is not None:
        raise MelError("Give seconds or samples, not both.")
    with prepared(function, sample_rate, seconds, samples) as own:
        search = _Search(own, checked_length(own.sample_rate, seconds, samples))
        try:
            run = search.proved()
        except Refusal as refusal:
            raise MelError(own.message_for(refusal)) from None
        finally:
            Refusal.raised.clear()
    for warning in dict.fromkeys(run.warnings):
        warn(warning)
    assert isinstance(run.outcome, Spec)
    return run.outcome


def probed(function: Callable[..., Any], sample_rate: int | None) -> tuple[tuple[np.ndarray, np.ndarray], int]:
    """Built-in audio with the function's features of it, and their rate. They are what `match` takes."""
    with prepared(function, sample_rate) as own:
        audio = probe("speech-like", own.sample_rate, int(_LONG * own.sample_rate))
        try:
            return (audio, own.features(audio)), own.sample_rate
        except (Exception, SystemExit) as error:
            cause = f"On {_LONG:.3g} s of mono audio, the function {raised(error)}"
            raise MelError(at(Line.that_raised(error) or own.line, cause)) from None


class _Search:
    def __init__(self, function: UsersFunction, length: int | None) -> None:
        self._function, self._length, self._proof = function, length, Proof(function)
        self._thresholds: set[int] = set()
        self._length_read: Line | None = None

    def _seconds(self, *lengths: float) -> list[int]:
        return [max(1, int(seconds * self._function.sample_rate)) for seconds in lengths]

    def proved(self) -> Run:
        """For any length, if there is such a Spec, since that one can also stream."""
        try:
            return self._for_any_length()
        except Refusal as refusal:
            if not self._length or isinstance(refusal, Runaway):
                raise
        run = traced(self._function, self._length, is_fixed=True)
        if not isinstance(run.outcome, Spec):
            raise self._refusal_of(run)
        self._check(run)
        return run

    def _for_any_length(self) -> Run:
        waiting, tried, [left] = self._seconds(USUAL), set(), self._seconds(_MAX_TRACED)
        failed: list[Run] = []
        while waiting and left > 0:
            tried.add(samples := waiting.pop(0))
            for run in self._readings(samples):
                if (left := left - samples) < 0 and failed:
                    break
                self._thresholds |= run.trace.thresholds
                self._length_read = self._length_read or run.trace.length_read or run.trace.first_question
                if not isinstance(run.outcome, Spec):
                    failed.append(run)
                    continue
                if difference := self._proof.at_other_lengths(run.outcome, [samples, *self._lengths()]):
                    if difference.samples == samples:
                        raise self._differs(run, difference)
                    waiting.append(difference.samples)
                elif sum(self._proof.covers(run.outcome, length) for length in {samples, *self._lengths()}) > 1:
                    return self._accepted(run)
                failed.append(Run(run.trace, NeedsLength(self._length_read)))
            if any(_is_final(run.outcome) for run in failed):
                break
            waiting = [n for n in dict.fromkeys([*waiting, *self._lengths()]) if n not in tried]
        worst = min(failed, key=lambda run: (not _is_final(run.outcome), isinstance(run.outcome, Exception)))
        refusal = self._refusal_of(worst)
        if _is_final(worst.outcome) and isinstance(failed[0].outcome, NeedsLength):
            seconds = worst.trace.samples / self._function.sample_rate
            refusal.cause += f" It comes here for a clip of {seconds:.3g} s, but not for every length."
            refusal.other_fix = NeedsLength().fix.replace("Give", "Or give")
        raise refusal

    def _readings(self, samples: int) -> Iterator[Run]:
        """A trace for each way to answer its open questions, the likeliest first. An answer may raise further ones."""
        waiting: list[tuple[int, ...]] = [()]
        for _ in range(_MAX_CHOICES):
            choices = waiting.pop(0)
            yield (run := traced(self._function, samples, choices=choices))
            counts = list(run.trace.questions.values())[len(choices) : _MAX_QUESTIONS]
            waiting += [(*choices, *[0] * place, n) for place, count in enumerate(counts) for n in range(1, count)]
            waiting.sort(key=lambda answers: (sum(answers), answers))
            if not waiting or (not choices and _is_final(run.outcome)):
                return

    def _lengths(self) -> list[int]:
        """At which to prove it. The shortest come first, since they are the quickest."""
        lengths = self._seconds(_SHORT, USUAL, _LONG, *[_VERY_LONG] * bool(self._length_read))
        reachable = sorted(n for n in self._thresholds if n <= self._seconds(MAX_THRESHOLD)[0])
        # A loop over the clip gives one for each round.
        for threshold in {*reachable[:3], *reachable[-3:]}:
            lengths += [int(0.83 * threshold) + 1, threshold, int(1.19 * threshold) + self._seconds(0.2)[0]]
        return sorted({*lengths, *filter(None, [self._length])})

    def _accepted(self, run: Run) -> Run:
        spec, longest = run.outcome, self._seconds(MAX_THRESHOLD)[0]
        assert isinstance(spec, Spec)
        is_given_length_left_out = self._length and not self._proof.covers(spec, self._length)
        if is_given_length_left_out or any(longest < n <= MAX_SAMPLES for n in self._thresholds):
            raise NeedsLength(self._length_read)
        self._check(run)
        return run

    def _check(self, run: Run) -> None:
        """On every signal, at the length of the trace."""
        spec, samples, guard = run.outcome, run.trace.samples, run.trace.silence_excluded
        assert isinstance(spec, Spec)
        if isinstance(error := self._proof.result(samples), BaseException):
            raise self._failure(error, samples)
        if difference := self._proof.at_one_length(spec, samples, with_silence=bool(guard)):
            if guard and difference.signal == "silence":
                fix = "Leave the branch out, and add a small number to what is divided by."
                raise Refusal("This treats silence in a way of its own, which a fixed graph cannot.", fix, guard)
            raise self._differs(run, difference)

    def _refusal_of(self, run: Run) -> Refusal:
        error, samples = run.outcome, run.trace.samples
        assert isinstance(error, BaseException)
        if isinstance(error, ChangesAlongTime) and not self._proof.is_repeatable(samples):
            return Randomness(error.line)
        if _is_final(error):
            return error
        if isinstance(own := self._proof.result(samples), BaseException):
            return self._failure(own, samples)
        if isinstance(error, NeedsLength):
            return error
        # The real function works, so it has used the array in a way that the stand-in does not allow.
        unknown = Unknown()
        unknown.line = Line.that_raised(error)
        return unknown

    def _failure(self, error: BaseException, samples: int) -> Refusal:
        seconds = samples / self._function.sample_rate
        fix = "If it takes clips of one length only, give that with --seconds (in Python, seconds=)." * (
            not self._length
        )
        return Refusal(f"On {seconds:.3g} s of mono audio, the function {raised(error)}", fix, Line.that_raised(error))

    def _differs(self, run: Run, difference: Difference) -> Refusal:
        if not self._proof.is_repeatable(difference.samples):
            return Randomness()
        if run.trace.cast_to_half:
            return Refusal(
                f"After this cast to float16, the features of '{difference.signal}' differ from float32's "
                f"{difference.amount}.",
                "Keep to float32, or cast as the last step.",
                run.trace.cast_to_half,
            )
        return Refusal(
            f"The function was traced, but on {difference.samples:,} samples of '{difference.signal}' its features "
            f"differ from the trace's {difference.amount}. So it was not converted.",
            "Look for an array that is changed in place, or an integer that overflows. "
            + self._function.offer_of_match,
        )


def _is_final(outcome: object) -> TypeGuard[Refusal]:
    """Whether another length would not help."""
    return isinstance(outcome, Refusal) and not isinstance(outcome, NeedsLength)
