"""One run of the user's function on a symbolic clip, from the hooks to the Spec."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from tflite_mel.importers.functions import forks, hooks, results
from tflite_mel.importers.functions.calling import UsersFunction
from tflite_mel.importers.functions.cells import cells_of
from tflite_mel.importers.functions.libraries import BUILTINS, LIBRARIES
from tflite_mel.importers.functions.refusals import Line, NeedsLength, Refusal, Restart
from tflite_mel.importers.functions.tensors import as_tensors
from tflite_mel.importers.functions.trace import Term, Trace, current
from tflite_mel.importers.functions.traced import Traced, unwrapped
from tflite_mel.language.stage_list import StageList

#: The hooks are on the libraries themselves, which all threads share.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Run:
    """Its outcome is a Spec that is yet to be proved, a Refusal, or the function's own error."""

    trace: Trace
    outcome: StageList | BaseException
    warnings: Sequence[str] = ()
    #: The terms that the Spec was made from.
    terms: frozenset[Term] = frozenset()


class _Argument(Traced):
    """The function's audio. It notes what is taken of it along time, which shows a function that expects channels."""

    def __getitem__(self, key: Any) -> Traced:
        parts = key if isinstance(key, tuple) else (key,)
        axis = int(np.argmax(self.cells.shape))
        if axis < len(parts) and not any(part is ... or part is None for part in parts):
            part = parts[axis]
            is_all = type(part) is slice and part.start is part.stop is part.step is None
            current().taken.update(() if is_all else [part if type(part) is int else None])
        return super().__getitem__(key)


def traced(function: UsersFunction, samples: int, *, is_fixed: bool = False, choices: Sequence[int] = ()) -> Run:
    """Traces the function once. With a fixed length, the Spec starts by padding or trimming each clip to it."""
    loops: set[Line] = set()
    while True:
        loaded = [library.loaded_modules() for library in LIBRARIES]
        trace = Trace(
            function.sample_rate, samples, is_fixed=is_fixed, choices=choices, loops=loops, channels=function.channels
        )
        trace.follows_sizes, trace.forks_at_guards = not is_fixed, function.forks_at_guards
        run = _once(function, trace)
        # A module that was imported on the way had no hooks.
        if not isinstance(run.outcome, Restart) and loaded == [library.loaded_modules() for library in LIBRARIES]:
            return run


def _once(function: UsersFunction, trace: Trace) -> Run:
    with _ONE_AT_A_TIME, trace.running():
        Refusal.raised.clear()
        try:
            spec, ends = results.spec_of(_returned(function, trace), function.line)
            used = {term for end in ends for term in end.with_all_before()}
            warnings = [text for term, text in trace.warnings.items() if term in used]
            run = Run(trace, spec, warnings, frozenset(used))
        except (Refusal, Exception, SystemExit) as error:
            run = Run(trace, error)
        if trace.lengths.has_escaped and not Refusal.raised:
            run = Run(trace, NeedsLength(trace.lengths.escape))
        refusals = [Refusal.raised.pop(0) for _ in list(Refusal.raised)]
    return Run(trace, refusals[0]) if refusals else run


def _returned(function: UsersFunction, trace: Trace) -> Any:
    if function.folder:
        trace.path = str(path := function.argument_for(np.zeros((trace.samples, trace.channels), np.float32)))

    def audio() -> Traced:
        return _Argument(function.shaped(np.stack([cells_of(channel) for channel in trace.each_channel], 1)).copy())

    def call() -> Any:
        argument = path if function.folder else audio()
        try:
            return unwrapped(function.call(as_tensors(argument) if function.tensor_axes else argument))
        finally:
            trace.fork_lines.update(trace.forks.values())

    with hooks.installed(LIBRARIES, function.definition, BUILTINS), _restoring_the_trace_function():
        return forks.with_every_side(call)


@contextmanager
def _restoring_the_trace_function() -> Iterator[None]:
    """Puts a debugger's trace function back afterwards, since `sizes.counted` takes its place."""
    before = sys.gettrace()
    try:
        yield
    finally:
        sys.settrace(before)
