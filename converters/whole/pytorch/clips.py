"""Finds the shape and the length of the audio that a module takes, by running it."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from tflite_mel.errors import MelError
from tflite_mel.importers.functions.calling import UsersFunction, raised
from tflite_mel.importers.functions.preparing import USUAL
from tflite_mel.importers.functions.proof import probe
from tflite_mel.importers.functions.refusals import Line, at

from .places import Place, tensors_in

ASK_FOR_LENGTH = "Give the length of the clips that it was trained on, with --seconds (in Python, seconds=)."
#: The lengths in seconds that are tried for a module that takes only one.
_ROUND_SECONDS = (0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 15, 20, 30)


def speech(function: UsersFunction, samples: int) -> np.ndarray:
    """Returns a clip on which to run the module."""
    return probe("speech-like", function.sample_rate, samples)


def usual_length(function: UsersFunction) -> int:
    """Returns the length at which a module that takes any length is run."""
    return int(USUAL * function.sample_rate)


def with_its_audio(function: UsersFunction, samples: int | None) -> tuple[UsersFunction, int | None]:
    """Returns the module with the axes of its audio, and the clips' length if it is given or the module needs one."""
    first = _attempt(function, samples or usual_length(function))
    if isinstance(first, UsersFunction):
        return first, samples
    lengths = [] if samples else [round(seconds * function.sample_rate) for seconds in _ROUND_SECONDS]
    fitting = [(own, n) for n in lengths if isinstance(own := _attempt(function, n), UsersFunction)]
    if len(fitting) == 1:
        return fitting[0]
    seconds = (samples or usual_length(function)) / function.sample_rate
    layer = Place.that_raised(first).layer_in(function.function)
    fix = "It must take one clip of audio. Check --seconds and --sample-rate." if samples else ASK_FOR_LENGTH
    fix += " If it takes features and not audio, name a module that runs your front end and then this one."
    raise MelError(at(Line.that_raised(first), f"On {seconds:.3g} s of mono audio, {layer} {raised(first)}", fix))


def _attempt(function: UsersFunction, samples: int) -> UsersFunction | Exception:
    """Returns the module with the axes that it takes at this length, or the error of the run that got furthest."""
    clip, errors, working = speech(function, samples), [], []
    for own in (replace(function, tensor_axes=axes) for axes in (2, 3, 1)):
        counter = _Counter()
        try:
            with counter:
                own.call(own.argument_for(clip))
        except Exception as error:
            errors.append((counter.calls, error))
            continue
        if own.tensor_axes > 1 and _takes_a_batch(own, clip):
            return own
        working.append(own)
    return working[0] if working else max(errors, key=lambda attempt: attempt[0])[1]


def _takes_a_batch(function: UsersFunction, clip: np.ndarray) -> bool:
    """Returns whether the first axis is the batch. A convolution also runs without one, on a channel in its place."""
    try:
        return len(tensors_in(function.call(torch.cat([function.argument_for(clip)] * 2)))[0]) == 2
    except Exception:
        return False


class _Counter(torch.overrides.TorchFunctionMode):
    calls = 0

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        self.calls += 1
        return function(*arguments, **keywords or {})
