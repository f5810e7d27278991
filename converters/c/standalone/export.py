"""`export-c --standalone`: the C, checked if there is a compiler, with a test vector and an example."""

from dataclasses import dataclass, replace

import numpy as np

from tflite_mel import signals
from tflite_mel.audio.samples import in_each_channel
from tflite_mel.errors import AccuracyError, MelError, warn
from tflite_mel.ir.micro_ops import exact_sources
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime.compiled import CompiledSession
from tflite_mel.runtime.compiler import NoCompiler
from tflite_mel.runtime.model import Model

from ...verification.clips import as_spec_takes_it
from ...verification.references import NUMPY
from ...verification.report import Report
from ...verification.verify import Check
from ..classifier import Parts
from ..text import check_name, float_literal, literals, signed
from .code import filled, template
from .program import c_for_model, output_run

_TEST_STEPS = 12
#: A header of one of these names would hide the C library's from a compiler that is given its folder with -I.
_SYSTEM_HEADERS = {
    "assert",
    "features",
    "float",
    "limits",
    "math",
    "signal",
    "stddef",
    "stdint",
    "stdio",
    "string",
    "time",
}


@dataclass(frozen=True)
class Export:
    """File names and their text, and the check, if it could be made."""

    files: dict[str, str]
    report: Report | None


def export_standalone(model: Model, name: str) -> Export:
    """`name` starts every file name and identifier. C that fails its accuracy check raises a MelError."""
    check_name(name)
    if not model.is_intact:
        raise MelError(f"{model.name} has changed since it was converted. Copy it again, or convert it again.")
    if name.lower() in _SYSTEM_HEADERS:
        warn(f"The C library has a {name.lower()}.h too, so do not give this folder to -I. Or choose another --name.")
    parts = Parts(model) if model.labels else None
    front = parts.front_end if parts else model
    try:
        session = CompiledSession(front, name)
    except NoCompiler as error:
        warn(f"The C was not compiled or checked. {error}")
        session = None
    report = _checked(front, session) if session else None
    audio, expected = _test_vector(front, is_whole=bool(parts and not model.options.stream))
    files = (session.files if session else c_for_model(front, name)) | _test_files(
        front, name, audio, expected, session
    )
    return Export(files | (parts.sources(name, audio, expected) if parts else {}), report)


def _checked(model: Model, session: CompiledSession) -> Report:
    check = Check(model, "c", session=session)
    report = check.against_reference(NUMPY, None)
    if not report.passed:
        fix = "Convert the model with a higher precision, or accept this error with convert's --tolerance."
        raise AccuracyError(f"The C fails its accuracy check, so it was not written.\n{report}\n{fix}")
    return replace(report, hard_sounds=check.on_hard_sounds()) if model.options.precision == "int16x8" else report


def _test_vector(model: Model, *, is_whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """Speech, and the reference's features of it, each in the model's type. It is short, to fit a device,
    unless a classifier needs the model's whole length.
    """
    timing, options, waveform = model.timing, model.options, model.inputs[0]
    steps = 2 if model.spec.graph.has_patches else _TEST_STEPS
    samples = model.input_format.input_for(max(timing.min_samples, timing.steps.samples_for(steps)))
    if options.samples and (is_whole or options.samples < samples):
        samples = options.samples
    speech = signals.speech_like(model.input_format.rate, samples) * np.float32(options.calibrated_peak or 1)
    audio = waveform.quantize(in_each_channel(speech, model.input_format.channels))
    features = reference_features(as_spec_takes_it(waveform.dequantize(audio), model), model.spec)
    return audio, model.outputs[0].quantize(features).astype(model.outputs[0].dtype)


def _test_files(
    model: Model, name: str, audio: np.ndarray, expected: np.ndarray, session: CompiledSession | None
) -> dict[str, str]:
    tolerance = 1e-3 * float(np.ptp(expected.astype(float)) or abs(expected.astype(float)).max() or 1)
    if exact_sources(model.spec.graph.output.node):
        tolerance = 0.0
    if session:
        # Where a stage magnifies rounding, the check has allowed for that, and so must the example.
        [[got]] = session.run([audio[None]])
        tolerance = max(tolerance, 4 * float(abs(got.astype(float) - expected).max()))
    is_integer, run = bool(model.outputs[0].scale), output_run(model.spec.graph)
    values: dict[str, object] = {
        "name": name,
        "NAME": name.upper(),
        "samples": len(audio),
        "size": expected.size,
        "tolerance": int(np.ceil(tolerance)) if is_integer else float_literal(tolerance),
        "audio": literals(audio),
        "features": literals(expected),
        "place": f"(i / {run} * steps + step) * {run} + i % {run}",
        "stream_example": template("stream_example.c") if model.options.stream else "",
    }
    return signed({f"{name}_{file}": filled(template(file), values) for file in ("test_vector.h", "example.c")})
