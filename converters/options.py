"""Checks what `convert` was asked for, before any slow work starts."""

import math
import operator
from typing import Any, get_args

import numpy as np

from tflite_mel.constants.mel import band_edges
from tflite_mel.errors import MelError, warn
from tflite_mel.runtime.model import Options, Precision, Target, TensorType
from tflite_mel.spec import Spec, derived, geometry
from tflite_mel.spec.stages import MAX_SAMPLES, ConstantQ, Fourier

MAX_BATCH = 4096
MAX_WEIGHTS = 2**25
#: In one tensor. At four bytes each, TFLite can still address them.
MAX_FRAMED_VALUES = 2**28

_INNER_TYPE: dict[str, TensorType] = {"float32": "float32", "float16": "float32", "int16x8": "int16", "int8": "int8"}
_REMOVALS = {"compression.reference": "1", "waveform.preemphasis_start": "zero"}


def resolve(
    spec: Spec,
    *,
    samples: int | None,
    seconds: float | None,
    stream: int | None,
    batch: int,
    precision: Precision,
    input_type: TensorType | None,
    output_type: TensorType | None,
    target: Target,
    tolerance: float | None,
) -> Options:
    if sum(value is not None for value in (samples, seconds, stream)) > 1:
        raise MelError("Give only one of --samples, --seconds and --stream.")
    if seconds is not None:
        if not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
            raise MelError(f"--seconds must be a number above 0, not {seconds!r}.")
        samples = max(1, round(seconds * spec.sample_rate))
    precision = _choice("--precision", precision, get_args(Precision))
    inner = _INNER_TYPE[precision]
    inputs = ("float32", "int16") if inner == "float32" else (inner,)
    outputs = {"float32": get_args(TensorType), "int16": ("int16", "int8"), "int8": ("int8",)}[inner]
    options = Options(
        samples=None if samples is None else _whole("--samples", samples, MAX_SAMPLES),
        stream=None if stream is None else _whole("--stream", stream, MAX_SAMPLES),
        batch=_whole("--batch", batch, MAX_BATCH),
        precision=precision,
        input_type=_choice(f"With {precision}, --input-type", input_type or inner, inputs),
        output_type=_choice(f"With {precision}, --output-type", output_type or inner, outputs),
        target=_choice("--target", target, get_args(Target)),
        tolerance=None if tolerance is None else float(tolerance),
    )
    if options.stream:
        _check_stream(spec, options.stream)
        _check_end_padding(spec, options.input_type)
    elif options.samples:
        _check_samples(spec, options.samples)
    elif inner != "float32" or options.target != "cpu":
        what = f"--target {options.target}" if inner == "float32" else f"--precision {precision}"
        raise MelError(f"{what} needs static shapes. Add --seconds, --samples or --stream.")
    _check_size(spec, options)
    return options


def _choice(flag: str, value: Any, choices: tuple[Any, ...]) -> Any:
    value = value.lower() if isinstance(value, str) else getattr(value, "name", getattr(value, "__name__", value))
    if value not in choices:
        raise MelError(f"{flag} cannot be {value!r}. The choices are {', '.join(choices)}.")
    return value


def _whole(flag: str, value: Any, limit: int) -> int:
    try:
        number = int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
    except TypeError:
        number = 0
    if not 1 <= number <= limit:
        raise MelError(f"{flag} must be a whole number from 1 to {limit:,}, not {value!r}.")
    return number


def _check_samples(spec: Spec, samples: int) -> None:
    if samples < (needed := geometry.timing(spec).min_samples):
        raise MelError(f"{samples} samples are too short for a frame. This front end needs at least {needed}.")


def _check_stream(spec: Spec, chunk: int) -> None:
    whole_clip = geometry.whole_clip_stages(spec)
    uses = {"waveform.preemphasis_start": spec.waveform.extrapolates, "deltas": spec.deltas, "patches": spec.patches}
    unstreamed = [key for key, used in uses.items() if used]
    if keys := [*whole_clip, *unstreamed]:
        reasons = [f"'{key}' needs the whole clip" for key in whole_clip]
        reasons += [f"'{key}' has no streaming form" for key in unstreamed]
        fix = " ".join(f"--set {key}={_REMOVALS.get(key, 'null')}" for key in keys)
        raise MelError(f"This Spec cannot stream: {', and '.join(reasons)}. To leave that out, add: {fix}")
    if isinstance(spec.spectrum, ConstantQ):
        raise MelError("A constant-Q spectrum cannot stream. Convert it with --seconds, or with no length.")
    hop = spec.frames.hop
    if chunk % hop:
        raise MelError(f"--stream must be a multiple of the hop, {hop}. Use {max(1, round(chunk / hop)) * hop}.")


def _check_end_padding(spec: Spec, input_type: TensorType) -> None:
    """A stream's end padding goes in with the pre-emphasis undone, which can take it far past full scale."""
    framing = geometry.framing(spec)
    if input_type != "float32" and spec.waveform.preemphasis and framing.after > 0 and framing.pad_mode != "zeros":
        raise MelError(
            f"An {input_type} input would clip this stream's end padding, which follows waveform.preemphasis. "
            "Use a float32 input, or add: --set frames.pad_mode=zeros"
        )


def _check_size(spec: Spec, options: Options) -> None:
    length, width = options.stream or options.samples or spec.sample_rate, geometry.frame_length(spec)
    if isinstance(spec.spectrum, Fourier):
        width = spec.spectrum.n_fft
        if derived.dft_plan(spec, compact=True).weights > MAX_WEIGHTS:
            raise MelError(
                f"An n_fft of {width} has no small factors, so its DFT would take over {4 * MAX_WEIGHTS >> 20} MB. "
                "Use one such as a power of two."
            )
    framed = geometry.frame_count(spec, length) * width
    if options.batch * max(length, framed, math.prod(spec.shape(length))) > MAX_FRAMED_VALUES:
        raise MelError(
            f"A tensor of this model would hold over {MAX_FRAMED_VALUES:,} values. "
            "Use a shorter length, a smaller batch or a longer hop."
        )


def warn_of_empty_bands(spec: Spec) -> None:
    """Deployed models have such bands, so they are no error."""
    if not spec.mel:
        return
    nyquist = spec.mel.nominal_rate(spec.sample_rate) / 2
    is_empty = ~derived.filterbank(spec).any(0)
    is_too_high = band_edges(spec.mel, spec.sample_rate)[:-2] >= nyquist
    if (spec.mel.fmax or 0) > nyquist:
        warn(
            f"mel.fmax is {spec.mel.fmax:g} Hz, above the Nyquist frequency ({nyquist:g} Hz), so {is_too_high.sum()} "
            f"of the {spec.mel.bands} mel bands are always empty. Keep it if you trained that way: another fmax "
            "moves every band."
        )
    if len(empty := np.flatnonzero(is_empty & ~is_too_high)):
        warn(
            f"{len(empty)} of the {spec.mel.bands} mel bands fall between two bins and are always empty (the first is "
            f"band {empty[0]}). Keep them if you trained that way. Otherwise use fewer bands or a larger n_fft."
        )
