"""What to tell a user whose model fails its check. Every suggestion is tried first, so that it is known to work."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from tflite_mel.errors import AccuracyError, MelError, MelWarning
from tflite_mel.runtime.model import Model

from ..verification.half_precision import float16_advice
from ..verification.report import Report
from ..verification.scoring import shrinks_with_the_sound
from .options import Request

#: Other values for some of `convert`'s options. None leaves an option out.
Changes = dict[str, Any]
_NOTABLE_CLIPPING = 0.001
_NO_SCALE: Changes = {"output_scale": None, "output_zero_point": None}


def failure(model: Model, report: Report, request: Request, try_again: Callable[[Request], Report]) -> AccuracyError:
    """Returns the error for a model that has failed its check. `try_again` converts and checks another request."""

    def passes(changes: Changes) -> bool:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", MelWarning)
            try:
                return try_again(request.model_copy(update=changes)).passed
            except MelError:
                return False

    is_for_float16 = model.options.target == "gpu" and passes({"target": "cpu"})
    fix = float16_advice(report, passes) if is_for_float16 else _advice(model, request, report, passes)
    return AccuracyError(f"The model fails its accuracy check, so it was not written.\n{report}\n{fix}")


def _advice(model: Model, request: Request, report: Report, passes: Callable[[Changes], bool]) -> str:
    """Returns the likely cause, and the flags that pass. `passes` converts again with other options."""
    better = next(filter(passes, _finer_options(model, request)), None)
    fixes = [f"It passes with {_as_flags(better, request)}."] if better else []
    headline = report.terms.p99 or report.terms.max
    needed = headline * report.times_the_limit if headline else report.max_error
    if 0 < needed < math.inf and passes({"tolerance": (tolerance := _rounded_up(needed))}):
        fixes.append(f"To accept this error, add --tolerance {tolerance:g}.")
    return " ".join([*_causes(model, request, report), *fixes])


def _causes(model: Model, request: Request, report: Report) -> Iterator[str]:
    output = model.outputs[0]
    if report.clipped_share > _NOTABLE_CLIPPING and output.scale:
        origin = "that --output-scale and --output-zero-point set" if request.output_scale else "that its steps allow"
        low, high = output.value_range
        yield f"Features fall outside the output's range of {low:.4g} to {high:.4g}, {origin}."
        if request.output_scale:
            yield "If those are a classifier's, it was probably trained on other features than this Spec's."
    elif output.scale and shrinks_with_the_sound(model.spec):
        yield "Features with no log or dB stage span too much for these integers."
    elif model.input_format.rate < model.spec.sample_rate:
        yield f"Audio at {model.input_format.rate} Hz leaves only rounding noise in the bands over half that rate."


def _finer_options(model: Model, request: Request) -> Iterator[Changes]:
    """Yields ever larger steps towards float32, each of which keeps as much of the request as it can."""
    options = model.options
    cores: list[Changes] = [{}]
    if options.precision != "float32":
        takes_integers = options.input_type != "float32"
        cores.append({"precision": "float32", "input_type": "int16" if takes_integers else None})
    finer = {"int8": ["int16", "float32"], "int16": ["float32"], "float32": []}[options.output_type]
    for output in [{"output_type": options.output_type}, *({"output_type": name} | _NO_SCALE for name in finer)]:
        for core in cores:
            if core or output["output_type"] != options.output_type:
                yield core | output
    if options.input_rate and options.input_rate < model.spec.sample_rate and not (request.samples or request.stream):
        yield {"input_rate": model.spec.sample_rate}


def _as_flags(changes: Changes, request: Request) -> str:
    flags = {key: f"--{key.replace('_', '-')}" for key in changes}
    given = " ".join(f"{flags[key]} {value}" for key, value in changes.items() if value is not None)
    removed = [flags[key] for key, value in changes.items() if value is None and getattr(request, key) is not None]
    return given + f", and without {' and '.join(removed)}" * bool(removed)


def _rounded_up(value: float) -> float:
    """Rounds up to two digits, with a little to spare for another processor's rounding."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(1.02 * value / unit) * unit:.3g}")
