"""From a Spec to a verified model."""

from collections.abc import Sequence
from typing import Any

from tflite_mel import presets
from tflite_mel.errors import MelError, warn
from tflite_mel.files.access import PathLike
from tflite_mel.runtime import onnx_file
from tflite_mel.runtime.model import Format, Model, Precision, Target, TensorType
from tflite_mel.spec import Spec

from ..calibration.sampling import Calibration, sample_clips
from ..tflite import back_end
from ..tflite.program import Program
from ..verification.report import Report
from ..whole.split import Split
from .advice import failure
from .check import accuracy_check
from .options import Request, check_onnx_options, resolve, traced_length
from .output_type import with_output_type
from .source import read_source

#: One step of a 16-bit sample gives a band about a million times this power.
_UNDER_ANY_PCM = 1e-15


class VerifiedModel(Model):
    """The model that `convert` returns. `content` is the file's bytes, `report` is its check, and `save` writes it."""

    #: For a whole trained model, the largest difference of its float form from the original's scores, as a share of
    #: their range. The `report` is then that of its front end.
    difference: float | None = None
    #: For a whole trained model that was quantized, the share of the calibration windows that keep their class.
    agreement: float | None = None

    def __init__(self, content: bytes, report: Report) -> None:
        super().__init__(content)
        self.report = report


def convert(
    spec: presets.SpecSource | Split,
    *,
    sample_rate: int | None = None,
    samples: int | None = None,
    seconds: float | None = None,
    stream: int | None = None,
    batch: int = 1,
    input_rate: int | None = None,
    channels: int | None = None,
    keep_channels: bool = False,
    precision: Precision = "float32",
    input_type: TensorType | None = None,
    output_type: TensorType | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    representative_dataset: Any = None,
    session: Any = None,
    target: Target = "cpu",
    tolerance: float | None = None,
    labels: PathLike | Sequence[str] | None = None,
    threshold: float | None = None,
    smooth: int | None = None,
    ignore: Sequence[str] | None = None,
    format: Format = "tflite",
) -> VerifiedModel:
    """Builds a .tflite of builtin ops from a Spec, a preset's name, a Spec file or a function, and checks it.

    It needs no TensorFlow: the check is against the NumPy reference. A function is traced as `Spec.from_function`
    traces it, on audio at `sample_rate`.

    With no `samples`, `seconds` or `stream`, the model takes any length. An int8 output needs a
    `representative_dataset`, or a classifier's `output_scale` and `output_zero_point`, unless it is the
    microfrontend's. `session` evaluates a dataset's graph-mode tensors. A model that fails its accuracy check
    raises a MelError.

    With `input_rate` and `channels`, the model takes audio as a microphone gives it, and mixes it down and resamples
    it as `librosa.load` does. `samples` and `stream` then count input samples. A function that does not take
    mono audio gets the channels apart, as [channels, samples]. With `keep_channels`, so does any function.

    With `format="onnx"`, the model is an ONNX file in float32, which is checked on ONNX Runtime.

    `spec` may also be a whole trained model: a Keras model or its file, a SavedModel, a PyTorch module, or a function
    that ends in a scikit-learn estimator. The result then goes from audio to scores, and is checked against that
    original. A `representative_dataset` quantizes its network. `labels`, `threshold`, `smooth` and `ignore` are those
    of `join`.

    >>> convert("yamnet", seconds=1).save("mel.tflite")
    """
    request = Request.checked(
        samples=samples,
        seconds=seconds,
        stream=stream,
        batch=batch,
        input_rate=input_rate,
        channels=1 if channels is None else channels,
        precision=precision,
        input_type=input_type,
        output_type=output_type,
        output_scale=output_scale,
        output_zero_point=output_zero_point,
        target=target,
        tolerance=tolerance,
        format=format,
    )
    if request.format == "onnx":
        check_onnx_options(request, has_calibration=representative_dataset is not None)
        onnx_file.onnx_package("Writing ONNX")
    length = traced_length(request.seconds, request.samples, request.input_rate)
    source = read_source(
        spec, sample_rate, channels=channels and request.channels, keep_channels=keep_channels, **length
    )
    if isinstance(source, Split) and request.format == "onnx":
        raise MelError(
            "A whole trained model converts only to a .tflite file, so give -o FILE.tflite. For ONNX, add --spec-out "
            "there and convert that Spec with -o FRONT.onnx. Export the rest of the model to ONNX, and join the two."
        )
    if isinstance(source, Split):
        from ..whole.convert import Scoring, convert_whole

        scoring = Scoring(labels, threshold, smooth, ignore)
        front, joined, difference = convert_whole(source, request, scoring, representative_dataset, _front_end)
        whole = VerifiedModel(joined.content, front.report)
        whole.difference, whole.agreement = difference, joined.agreement
        return whole
    for flag, value in {"labels": labels, "threshold": threshold, "smooth": smooth, "ignore": ignore}.items():
        if value is not None:
            raise MelError(f"--{flag} is for a model with a classifier. Leave it out here, and give it to join.")
    return _front_end(source, request, representative_dataset, session)


def _front_end(spec: Spec, request: Request, representative_dataset: Any, session: Any = None) -> VerifiedModel:
    # The passes refuse a stage that has no form in this kind of model, so they run before a dataset is read.
    program = _after_passes(spec, request)
    if representative_dataset is not None:
        spec.check_one_result("--calibration")
    for stage, x in zip(spec.stages, spec.joint_graph.inputs, strict=True):
        for warning in stage.warnings(x):
            warn(warning)
    clips = (
        None if representative_dataset is None else sample_clips(representative_dataset, spec, program.options, session)
    )
    model = _checked_model(program, request, clips)
    if not model.report.passed:

        def try_again(other: Request) -> Report:
            return _checked_model(_after_passes(spec, other), other, clips).report

        raise failure(model, model.report, request, try_again)
    return model


def _after_passes(spec: Spec, request: Request) -> Program:
    options = resolve(spec, request)
    if request.format == "onnx":
        from ..onnx.back_end import program_for

        return program_for(spec, options)
    return back_end.program_for(_with_zeros_as_floors(spec) if options.is_integer else spec, options)


def _checked_model(program: Program, request: Request, clips: Calibration | None) -> VerifiedModel:
    if request.format == "onnx":
        from ..onnx.back_end import write

        model = write(program)
    else:
        model = back_end.write(with_output_type(program, request, clips))
    return VerifiedModel(model.content, accuracy_check(model, clips))


def _with_zeros_as_floors(spec: Spec) -> Spec:
    """Integers have no exact zero before a logarithm. A tiny stand-in for one is a floor, to 16-bit audio."""
    for key, stage in spec.stages_by_key.items():
        if (zero := getattr(stage, "zero", None)) and zero < _UNDER_ANY_PCM:
            spec = spec.replace({f"{key}.zero": None, f"{key}.floor": zero})
    return spec
