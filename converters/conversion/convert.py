"""From a Spec to a verified model."""

import warnings
from dataclasses import replace
from typing import Any

from tflite_mel import presets
from tflite_mel.errors import AccuracyError, MelError, MelWarning, warn
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model, Options, Precision, Target, TensorType
from tflite_mel.runtime.support import check_runs_on
from tflite_mel.spec import Spec

from ..calibration import ranges
from ..calibration.sampling import Calibration, sample_clips
from ..tflite import back_end
from ..verification.clips import Clip, as_input, clips_for
from ..verification.half_precision import float16_advice, with_float16
from ..verification.references import NUMPY
from ..verification.report import Report
from ..verification.scoring import unit_of
from ..verification.simulated_gpu import SimulatedGpu
from ..verification.tolerances import tolerances_for
from ..verification.verify import Check
from .advice import advice
from .microfrontend import check_range, own_type
from .options import Request, resolve, traced_length

#: One step of a 16-bit sample gives a band about a million times this power.
_UNDER_ANY_PCM = 1e-15


class VerifiedModel(Model):
    """What `convert` gives. `content` is the file's bytes, `report` its check, and `save(path)` writes it."""

    def __init__(self, content: bytes, report: Report) -> None:
        super().__init__(content)
        self.report = report


def convert(
    spec: presets.SpecSource,
    *,
    sample_rate: int | None = None,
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
    """Builds a .tflite of builtin ops from a Spec, a preset's name, a Spec file or a function, and checks it.

    It needs no TensorFlow: the check is against the NumPy reference. A function is traced as `Spec.from_function`
    traces it, on audio at `sample_rate`.

    With no `samples`, `seconds` or `stream`, the model takes any length. An int8 output needs a
    `representative_dataset`, or a classifier's `output_scale` and `output_zero_point`, unless it is the
    microfrontend's. `session` evaluates a dataset's graph-mode tensors. A model that fails its accuracy check
    raises a MelError.

    With `input_rate` and `channels`, the model takes audio as a microphone gives it, and mixes it down and resamples
    it as `librosa.load` does. `samples` and `stream` then count input samples.

    >>> convert("yamnet", seconds=1).save("mel.tflite")
    """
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
    spec = presets.resolve(spec, sample_rate, **traced_length(request.seconds, request.samples, request.input_rate))
    options = resolve(spec, request)
    if options.is_integer:
        spec = _with_zeros_as_floors(spec)
    # This refuses a stage that has no form here, before a dataset is read.
    back_end.program_for(spec, options)
    for stage, x in zip(spec.stages, spec.graph.inputs, strict=True):
        for warning in stage.warnings(x):
            warn(warning)
    clips = None if representative_dataset is None else sample_clips(representative_dataset, spec, options, session)
    model, report = _built_and_checked(spec, request, clips)
    if not report.passed:

        def passes(changes: dict[str, Any]) -> bool:
            return _passes(spec, request.model_copy(update=changes), clips)

        is_for_float16 = options.target == "gpu" and passes({"target": "cpu"})
        fix = float16_advice(report, passes) if is_for_float16 else advice(model, request, report, passes)
        raise AccuracyError(f"The model fails its accuracy check, so it was not written.\n{report}\n{fix}")
    return VerifiedModel(model.content, report)


def _with_zeros_as_floors(spec: Spec) -> Spec:
    """Integers have no exact zero before a logarithm. A tiny stand-in for one is a floor, to 16-bit audio."""
    for key, stage in spec.stages_by_key.items():
        if (zero := getattr(stage, "zero", None)) and zero < _UNDER_ANY_PCM:
            spec = spec.replace({f"{key}.zero": None, f"{key}.floor": zero})
    return spec


def _built_and_checked(spec: Spec, request: Request, clips: Calibration | None) -> tuple[Model, Report]:
    options = replace(resolve(spec, request), calibrated_peak=clips.peak if clips else None)
    output = _output_type(spec, options, request, clips)
    if output and (output.dtype == "int8" or request.output_scale):
        is_own = output == own_type(spec, options)
        options = replace(options, clipped_codes=() if is_own else ranges.clipped_codes(spec, options, output))
    model = back_end.build(spec, options, output)
    return model, _accuracy_check(model, clips)


def _passes(spec: Spec, request: Request, clips: Calibration | None) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MelWarning)
        try:
            return _built_and_checked(spec, request, clips)[1].passed
        except MelError:
            return False


def _output_type(spec: Spec, options: Options, request: Request, clips: Calibration | None) -> TensorInfo | None:
    is_given = request.output_scale is not None or request.output_zero_point is not None
    given = ranges.fixed_output_type(options, request.output_scale, request.output_zero_point) if is_given else None
    given = given or own_type(spec, options)
    if not clips and options.output_type == "int8" and not given:
        raise MelError(
            "An int8 range must be calibrated. Add --calibration (in Python, representative_dataset=) with "
            "recordings like those that the device will hear."
        )
    if given or options.output_type == "float32":
        return given
    tolerances = tolerances_for(options, unit_of(spec, options), options.tolerance)
    return ranges.output_type(spec, options, tolerances, list(clips.clips.values()) if clips else [])


def _accuracy_check(model: Model, calibration: Calibration | None) -> Report:
    """Checks the built-in signals, as `verify` does by default, and also every clip of the calibration audio."""
    target = None if model.options.target == "cpu" else model.options.target
    check_runs_on(model, target)
    clips = list(clips_for(model, None))
    if calibration:
        # Lossy recordings often peak a little over full scale, which a device's PCM never does.
        audio = {name: model.inputs[0].within_range(as_input(clip, model)) for name, clip in calibration.clips.items()}
        clips += [Clip(name, clip, calibration.recordings[name]) for name, clip in audio.items()]
    report = Check(model).on_clips(NUMPY, clips)
    if report.passed and target:
        try:
            report = Check(model, target).on_clips(NUMPY, clips)
        except MelError as error:
            warn(f"The model was checked on the CPU only. On the target, run verify --runtime {target}. {error}")
            if target == "gpu":
                report = with_float16(report, model, NUMPY, clips, SimulatedGpu, "a simulated GPU")
    if report.passed:
        check_range(model, report)
    return report
