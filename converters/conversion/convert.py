"""From a Spec to a verified model."""

from dataclasses import replace
from typing import Any

from tflite_mel import presets
from tflite_mel.errors import AccuracyError, MelError, warn
from tflite_mel.files.access import PathLike
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model, Options, Precision, Target, TensorType
from tflite_mel.runtime.support import check_runs_on
from tflite_mel.spec import Spec

from ..calibration import ranges
from ..calibration.sampling import Calibration, sample_clips
from ..tflite import building
from ..verification.clips import as_input
from ..verification.references import NUMPY
from ..verification.report import Report
from ..verification.scoring import shrinks_with_the_sound, unit_of
from ..verification.tolerances import tolerances_for
from ..verification.verify import Check
from .microfrontend import check_range, own_type
from .options import Request, resolve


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
    input_rate: int | None = None,
    channels: int = 1,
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
    """Builds a .tflite of builtin ops from a Spec, a preset's name or a Spec file, and checks its bytes.

    It needs no TensorFlow: the check is against the NumPy reference.

    With no `samples`, `seconds` or `stream`, the model takes any length. An int8 output needs a
    `representative_dataset`, or a classifier's `output_scale` and `output_zero_point`, unless it is the
    microfrontend's. `session` evaluates a dataset's graph-mode tensors. A model that fails its accuracy check
    raises a MelError.

    With `input_rate` and `channels`, the model takes audio as a microphone gives it, and mixes it down and resamples
    it as `librosa.load` does. `samples` and `stream` then count input samples.

    >>> convert("yamnet", seconds=1).save("mel.tflite")
    """
    spec = presets.resolve(spec)
    request = Request.checked(
        samples=samples,
        seconds=seconds,
        stream=stream,
        batch=batch,
        input_rate=input_rate,
        channels=channels,
        precision=precision,
        input_type=input_type,
        output_type=output_type,
        output_scale=output_scale,
        output_zero_point=output_zero_point,
        target=target,
        tolerance=tolerance,
    )
    options = resolve(spec, request)
    # This refuses a stage that has no form here, before a dataset is read.
    building.program_for(spec, options)
    for stage, x in zip(spec.stages, spec.graph.inputs, strict=True):
        for warning in stage.warnings(x):
            warn(warning)
    clips = None if representative_dataset is None else sample_clips(representative_dataset, spec, options, session)
    options = replace(options, calibrated_peak=clips.peak) if clips else options
    model = building.build(spec, options, _output_type(spec, options, request, clips))
    if options.precision == "int8":
        warn(
            "int8 takes 8-bit audio, which keeps about 40 dB under the calibrated peak: quieter sound is lost. "
            "Use int16x8 unless the accelerator takes nothing else."
        )
    return VerifiedModel(model.content, _accuracy_check(model, clips))


def _output_type(spec: Spec, options: Options, request: Request, clips: Calibration | None) -> TensorInfo | None:
    is_given = request.output_scale is not None or request.output_zero_point is not None
    given = ranges.fixed_output_type(options, request.output_scale, request.output_zero_point) if is_given else None
    given = given or own_type(spec, options)
    if not clips and (options.precision == "int8" or (options.output_type == "int8" and not given)):
        raise MelError(
            "An int8 range must be calibrated. Add --calibration (in Python, representative_dataset=) with "
            "recordings like those that the device will hear."
        )
    if given or options.output_type == "float32":
        return given
    tolerances = tolerances_for(options, unit_of(spec, options), options.tolerance)
    return ranges.output_type(spec, options, tolerances, clips.fitted if clips else [])


def _accuracy_check(model: Model, clips: Calibration | None) -> Report:
    target = None if model.options.target == "cpu" else model.options.target
    check_runs_on(model, target)
    # Lossy recordings often peak a little over full scale, which a device's PCM never does.
    audio = clips and {name: as_input(clip, model) for name, clip in clips.held_out.items()}
    audio = audio and {name: model.inputs[0].within_range(clip) for name, clip in audio.items()}
    on_cpu = Check(model)
    report = on_cpu.against_reference(NUMPY, audio)
    if report.passed and target:
        try:
            report = Check(model, target).against_reference(NUMPY, audio)
        except MelError as error:
            warn(f"The model was checked on the CPU only. On the target, run verify --runtime {target}. {error}")
    if report.passed:
        check_range(model, report)
        return replace(report, hard_sounds=on_cpu.on_hard_sounds()) if model.options.precision == "int16x8" else report
    if report.clipped_share > 0.001:
        fix = "Features fall outside the output's range: calibrate on more varied audio, or use --output-type int16."
    elif model.options.output_type != "float32" and shrinks_with_the_sound(model.spec):
        fix = "Linear features span too much for integers: add a log or dB stage, or accept this with --tolerance."
    elif model.input_format.rate < model.spec.sample_rate:
        fix = (
            f"Audio at {model.input_format.rate} Hz leaves only rounding noise in the bands over half that rate. "
            "Use a higher --input-rate, or accept this error with --tolerance."
        )
    else:
        fix = "Use a higher precision, or accept this error with --tolerance."
    raise AccuracyError(f"The model fails its accuracy check, so it was not written.\n{report}\n{fix}")
