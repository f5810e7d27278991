"""Finds out what a function takes: an array or a tensor of some shape, or a path. First traces show it."""

import itertools
import math
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.importers.functions import source
from tflite_mel.importers.functions.calling import UsersFunction
from tflite_mel.importers.functions.loading import OtherRate, TakesPath
from tflite_mel.importers.functions.proof import Proof, probe_for
from tflite_mel.importers.functions.refusals import InTraining, Refusal, Runaway, Unknown
from tflite_mel.importers.functions.running import Run, traced
from tflite_mel.language.stage_list import StageList
from tflite_mel.stages.base import MAX_SAMPLES
from tflite_mel.stages.branches import MAX_PATHS

#: The seconds of a first trace. It is no round number, so that no rule gives the right count by chance.
USUAL = 2.3071
#: The numbers of channels that are tried on a function that does not run on mono audio.
_USUAL_CHANNELS = range(2, 9)


@contextmanager
def prepared(
    function: Callable[..., Any],
    sample_rate: int | None,
    seconds: float | None = None,
    samples: int | None = None,
    channels: int | None = None,
) -> Iterator[UsersFunction]:
    """Yields the user's function with its rate, and with a folder for its files if it takes a path."""
    if sample_rate is not None and (isinstance(sample_rate, bool) or sample_rate not in range(1, 1_000_001)):
        raise MelError(f"The sample rate must be a whole number of Hz, from 1 to 1,000,000, not {sample_rate!r}.")
    if channels is not None and (isinstance(channels, bool) or channels not in range(1, MAX_PATHS + 1)):
        raise MelError(f"A function can keep 1 to {MAX_PATHS} channels apart, not {channels!r}.")
    source.forget()
    own = UsersFunction(function, int(sample_rate or 16000), channels=int(channels or 1))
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
        if channels != 1 and not isinstance(run.outcome, Runaway | InTraining | OtherRate):
            length = checked_length(own.sample_rate, seconds, samples) or run.trace.samples
            # The features of a whole model can refuse a real run. The search meets that again, and reports it.
            with suppress(Refusal):
                own, run = _with_channels_if_needed(own, run, length, channels)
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


def _with_channels_if_needed(
    function: UsersFunction, run: Run, samples: int, channels: int | None
) -> tuple[UsersFunction, Run]:
    """Finds the fewest channels that the real function runs on, and their axis, unless it is meant for mono audio."""
    takes_mono = not channels and (isinstance(run.outcome, StageList) or _works(function, samples))
    if takes_mono and not run.trace.expects_channels:
        return function, run
    axes = (0, 2, 3) if "torch" in sys.modules and not function.folder else (0,)
    orders = (False,) if function.folder else (False, True)
    for is_last, count, tensor_axes in itertools.product(orders, [channels] if channels else _USUAL_CHANNELS, axes):
        option = replace(function, channels=count, has_channels_last=is_last, tensor_axes=tensor_axes)
        if _hears(option, samples):
            own = run if option == function else traced(option, run.trace.samples)
            if not own.trace.samples_for_channels:
                return option, own
    return function, run


def _hears(function: UsersFunction, samples: int) -> bool:
    """Returns whether the real function runs, and uses more than a clip's start. With its axes swapped it may not."""
    audio = probe_for(function, "noise", samples)
    try:
        return not function.results(audio).is_like(function.results(audio * (np.arange(samples) < MAX_PATHS)[:, None]))
    except (Exception, SystemExit):
        return False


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
