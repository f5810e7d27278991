"""One run of the user's function on a symbolic clip, from the hooks to the Spec."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from tflite_mel.importers.functions import forks, hooks, layouts, nesting
from tflite_mel.importers.functions.calling import UsersFunction, main_item
from tflite_mel.importers.functions.cells import cells_of
from tflite_mel.importers.functions.libraries import BUILTINS, LIBRARIES
from tflite_mel.importers.functions.refusals import Line, NeedsLength, Refusal, Restart, Unknown, VaryingLength
from tflite_mel.importers.functions.tensors import as_tensors
from tflite_mel.importers.functions.trace import Term, Trace
from tflite_mel.importers.functions.traced import Traced, as_traced, has_symbol, unwrapped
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


def traced(function: UsersFunction, samples: int, *, is_fixed: bool = False, choices: Sequence[int] = ()) -> Run:
    """Traces the function once. With a fixed length, the Spec starts by padding or trimming each clip to it."""
    loops: set[Line] = set()
    while True:
        loaded = [library.loaded_modules() for library in LIBRARIES]
        trace = Trace(function.sample_rate, samples, is_fixed=is_fixed, choices=choices, loops=loops)
        trace.follows_sizes, trace.forks_at_guards = not is_fixed, function.forks_at_guards
        run = _once(function, trace)
        # A module that was imported on the way had no hooks.
        if not isinstance(run.outcome, Restart) and loaded == [library.loaded_modules() for library in LIBRARIES]:
            return run


def _once(function: UsersFunction, trace: Trace) -> Run:
    with _ONE_AT_A_TIME, trace.running():
        Refusal.raised.clear()
        try:
            output = _output(function, trace)
            used = output.with_all_before()
            warnings = [text for term, text in trace.warnings.items() if term in used]
            run = Run(trace, nesting.stages_of(output), warnings, frozenset(used))
        except (Refusal, Exception, SystemExit) as error:
            run = Run(trace, error)
        if trace.lengths.has_escaped and not Refusal.raised:
            run = Run(trace, NeedsLength(trace.lengths.escape))
        refusals = [Refusal.raised.pop(0) for _ in list(Refusal.raised)]
    return Run(trace, refusals[0]) if refusals else run


def _output(function: UsersFunction, trace: Trace) -> Term:
    if function.folder:
        trace.path = str(path := function.argument_for(np.zeros(trace.samples, np.float32)))

    def call() -> Any:
        argument = path if function.folder else Traced(function.shaped(cells_of(trace.clip)))
        return unwrapped(function.call(as_tensors(argument) if function.tensor_axes else argument))

    with hooks.installed(LIBRARIES, function.definition, BUILTINS), _restoring_the_trace_function():
        result = forks.with_every_side(call)
    if result is None:
        raise ValueError("it returned None")
    if isinstance(result, tuple) and sum(map(has_symbol, result)) == 1 and has_symbol(main_item(result)):
        result = main_item(result)
    if isinstance(result, dict) or (isinstance(result, tuple) and not _are_alike(result)):
        cause = f"The function returns {len(result)} things, and a model gives one array."
        raise Refusal(cause, "Return one of them, or join them into one array.", function.line)
    if not has_symbol(result):
        raise Unknown("The way in which this function reads its audio")
    features = as_traced(result)
    if features.dtype.kind == "c" or not features.ndim:
        fix = "Return its abs, or stack its .real and .imag." if features.ndim else "Return np.array([value])."
        raise Refusal(f"The function returns {'a complex array' if features.ndim else 'a number'}.", fix, function.line)
    output = layouts.arranged(features.cells)
    if output.signal.node.grid.follows_the_values:
        raise VaryingLength(trace.first_excerpt)
    return output


@contextmanager
def _restoring_the_trace_function() -> Iterator[None]:
    """Puts a debugger's trace function back afterwards, since `sizes.counted` takes its place."""
    before = sys.gettrace()
    try:
        yield
    finally:
        sys.settrace(before)


def _are_alike(parts: tuple[object, ...]) -> bool:
    return all(map(has_symbol, parts)) and len({as_traced(part).cells.shape for part in parts}) == 1
