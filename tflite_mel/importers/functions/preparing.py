"""Finds out what a function takes: an array, a tensor of some shape, or a path. First traces show it."""

import math
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tflite_mel.errors import MelError
from tflite_mel.importers.functions import source
from tflite_mel.importers.functions.calling import UsersFunction
from tflite_mel.importers.functions.loading import OtherRate, TakesPath
from tflite_mel.importers.functions.proof import Proof
from tflite_mel.importers.functions.refusals import InTraining, Runaway, Unknown
from tflite_mel.importers.functions.running import Run, traced
from tflite_mel.language.stage_list import StageList
from tflite_mel.stages.base import MAX_SAMPLES

#: The seconds of a first trace. It is no round number, so that no rule gives the right count by chance.
USUAL = 2.3071


@contextmanager
def prepared(
    function: Callable[..., Any], sample_rate: int | None, seconds: float | None = None, samples: int | None = None
) -> Iterator[UsersFunction]:
    """Yields the user's function with its rate, and with a folder for its files if it takes a path."""
    if sample_rate is not None and (isinstance(sample_rate, bool) or sample_rate not in range(1, 1_000_001)):
        raise MelError(f"The sample rate must be a whole number of Hz, from 1 to 1,000,000, not {sample_rate!r}.")
    source.forget()
    own = UsersFunction(function, int(sample_rate or 16000))
    with tempfile.TemporaryDirectory() as folder:
        run = traced(own, int(USUAL * own.sample_rate))
        if "torch" in sys.modules and not isinstance(run.outcome, Runaway | TakesPath):
            own, run = _with_tensors_if_needed(own, run, checked_length(own.sample_rate, seconds, samples))
        if not isinstance(run.outcome, StageList | Runaway) and not own.tensor_axes:
            with_path = replace(own, folder=Path(folder))
            again = traced(with_path, run.trace.samples)
            # It may also read the file in a way that is not known.
            has_failed_to_trace = isinstance(run.outcome, Exception) and isinstance(again.outcome, Unknown)
            if again.trace.has_loaded or isinstance(run.outcome, TakesPath) or has_failed_to_trace:
                own, run = with_path, again
        if isinstance(run.outcome, OtherRate) and sample_rate is None:
            own = replace(own, sample_rate=run.outcome.sample_rate)
        elif isinstance(run.outcome, OtherRate | Runaway | InTraining):
            raise MelError(own.message_for(run.outcome))
        elif sample_rate is None and not run.trace.names_its_rate:
            raise MelError("Give the rate of the function's audio with --sample-rate (in Python, sample_rate=).")
        yield replace(own, reads_integers=run.trace.reads_integers)


def _with_tensors_if_needed(function: UsersFunction, first: Run, length: int | None) -> tuple[UsersFunction, Run]:
    """Finds the first form of audio that the real function takes, or else that whose trace got furthest."""
    tried = []
    for axes in range(4):
        option = replace(function, tensor_axes=axes)
        run = traced(option, first.trace.samples) if axes else first
        if isinstance(run.outcome, Runaway | InTraining):
            return option, run
        works = _works(option, length or first.trace.samples)
        # A library may make a tensor of an array in a way that no trace sees.
        if works and (axes or not isinstance(run.outcome, Exception)):
            return option, run
        tried.append(((works, len(run.trace.terms)), (option, run)))
    return max(tried, key=lambda attempt: attempt[0])[1]


def _works(function: UsersFunction, samples: int) -> bool:
    return not isinstance(Proof(function).result(samples), BaseException)


def checked_length(rate: int, seconds: float | None, samples: int | None) -> int | None:
    """Returns the clips' length in samples, if one is given."""
    length = samples if seconds is None else seconds * rate if isinstance(seconds, int | float) else math.nan
    if length is not None and not (isinstance(length, int | float) and 1 <= length <= MAX_SAMPLES):
        raise MelError(
            f"The length must come to 1 to {MAX_SAMPLES:,} samples, and {seconds or samples or 0!r} does not."
        )
    return None if length is None else round(length)
