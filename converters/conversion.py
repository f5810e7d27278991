"""From a Spec to a verified model."""

from dataclasses import replace
from typing import Any

from tflite_mel import presets
from tflite_mel.errors import AccuracyError, MelError, warn
from tflite_mel.files.access import PathLike
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model, Options, Precision, Target, TensorType
from tflite_mel.runtime.sessions import Runtime
from tflite_mel.runtime.support import check_runs_on
from tflite_mel.spec import Spec, geometry

from . import calibration, float_core, float_model, integer, packing, scoring
from . import options as checks
from .report import Report
from .terms import check_tolerance, terms_for
from .verification import measure_hard_sounds, verify


class VerifiedModel(Model):
    """What `convert` gives. `content` is the file's bytes, `report` its check, and `save(path)` writes it."""

    def __init__(self, content: bytes, report: Report) -> None:
        super().__init__(content)
        self.report = report


def convert(
    spec: Spec | PathLike,
    *,
    samples: int | None = None,
    seconds: float | None = None,
    stream: int | None = None,
    batch: int = 1,
    precision: Precision = "float32",
    input_type: TensorType | None = None,
    output_type: TensorType | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    representative_dataset: Any = None,
    session: Any = None,
    target: Target = "cpu",
    tolerance: float | None = None,
) -> VerifiedModel:
    """Builds a .tflite of builtin ops from a Spec, a preset's name or a Spec file, and verifies its bytes.

    With no `samples`, `seconds` or `stream`, the model takes any length. An int8 output needs a
    `representative_dataset`, or a classifier's `output_scale` and `output_zero_point`. `session` evaluates a
    dataset's graph-mode tensors. A model that misses its accuracy terms raises a MelError.

    >>> convert("yamnet", seconds=1).save("mel.tflite")
    """
    spec = presets.resolve(spec)
    check_tolerance(tolerance)
    options = checks.resolve(
        spec,
        samples=samples,
        seconds=seconds,
        stream=stream,
        batch=batch,
        precision=precision,
        input_type=input_type,
        output_type=output_type,
        target=target,
        tolerance=tolerance,
    )
    if _is_integer(options):
        integer.check_supported(spec, options)
    checks.warn_of_empty_bands(spec)

    is_fixed = output_scale is not None or output_zero_point is not None
    features = calibration.fixed_output_type(options, output_scale, output_zero_point) if is_fixed else None
    clips = None
    if representative_dataset is not None:
        clips = calibration.sample_clips(representative_dataset, spec, options, session)
        options = replace(options, calibrated_peak=clips.peak)
    elif options.precision == "int8" or (options.output_type == "int8" and not is_fixed):
        raise MelError(
            "An int8 range must be calibrated. Add --calibration (in Python, representative_dataset=) with "
            "recordings like those that the device will hear."
        )
    if options.precision == "int8":
        warn(
            "int8 takes 8-bit audio, which keeps about 40 dB under the calibrated peak: quieter sound is lost. "
            "Use int16x8 unless the accelerator takes nothing else."
        )
    if not features and options.output_type != "float32":
        terms = terms_for(options, scoring.unit_of(spec), tolerance)
        features = calibration.output_type(spec, options, terms, clips.fitted if clips else [])

    model = build(spec, options, features)
    target_runtime = None if options.target == "cpu" else options.target
    check_runs_on(model, target_runtime)
    report = _gate(model, clips, target_runtime)
    if options.precision == "int16x8":
        report = replace(report, hard_sounds=measure_hard_sounds(model))
    return VerifiedModel(model.content, report)


def build(spec: Spec, options: Options, features: TensorInfo | None = None) -> Model:
    """The model, not yet verified. `features` is its quantized output."""
    waveform, is_integer = calibration.input_type(options), _is_integer(options)
    # An integer state holds samples before pre-emphasis, and so needs one more.
    extra_history = int(is_integer and bool(spec.waveform.preemphasis))
    layout = geometry.stream_layout(spec, extra_history=extra_history) if options.stream else None
    if is_integer and features:
        graph = integer.build(spec, options, layout, waveform, features)
    else:
        graph = float_model.build(spec, options, layout)
        if options.precision == "float16":
            float_core.halve_weights(graph)
        if waveform.scale:
            float_core.quantize_input(graph, waveform)
        if features:
            float_core.quantize_output(graph, features)
    return packing.package(graph, spec, options, layout)


def _is_integer(options: Options) -> bool:
    return options.precision in ("int16x8", "int8")


def _gate(model: Model, clips: calibration.Calibration | None, target: Runtime | None) -> Report:
    # Lossy recordings often peak a little over full scale, which a device's PCM never does.
    audio = clips and {name: model.inputs[0].within_range(clip) for name, clip in clips.held_out.items()}
    report = verify(model, audio)
    if report.passed and target:
        try:
            report = verify(model, audio, runtime=target)
        except MelError as error:
            warn(f"The model was checked on the CPU only. On the target, run verify --runtime {target}. {error}")
    if report.passed:
        return report
    if report.clipped_share > 0.001:
        fix = "Features fall outside the output's range: calibrate on more varied audio, or use --output-type int16."
    elif model.options.output_type != "float32" and not model.spec.compression:
        fix = "Linear features span too much for integers: add a log or dB stage."
    else:
        fix = "Use a higher precision, or accept this error with --tolerance."
    raise AccuracyError(f"The model misses its accuracy terms, so it was not written.\n{report}\n{fix}")
