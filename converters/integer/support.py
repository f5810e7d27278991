"""Which stages have an integer form."""

from tflite_mel.errors import MelError
from tflite_mel.runtime.model import Options
from tflite_mel.spec import Spec, derived, geometry
from tflite_mel.spec.stages import Fourier, Pcen, PerClip

_MAX_DENSE_WEIGHTS = 2**25


def check_supported(spec: Spec, options: Options) -> None:
    missing = _without_integer_form(spec, options)
    if not missing:
        return
    if options.precision == "int8" and not _without_integer_form(spec, Options(stream=options.stream)):
        nearest = "--precision int16x8"
    else:
        nearest = "a float core with integers at both ends: --precision float32 --input-type int16 --output-type int16"
    raise MelError(f"{options.precision} has no integer form of {' or '.join(missing)}. The nearest mode is {nearest}")


def _without_integer_form(spec: Spec, options: Options) -> list[str]:
    if not isinstance(spec.spectrum, Fourier):
        return [f"a {spec.spectrum.kind} spectrum"]
    waveform, frames, is_int8 = spec.waveform, spec.frames, options.precision == "int8"
    stages = {
        "waveform.normalize: standard": waveform.normalize == "standard",
        "waveform.preemphasis_start: extrapolated": waveform.extrapolates,
        "waveform.preemphasis with frames.preemphasis or frames.remove_mean": waveform.preemphasis
        and (frames.preemphasis or frames.remove_mean),
        "waveform.preemphasis with mirrored edges in a stream": waveform.preemphasis
        and options.stream
        and frames.pad_mode != "zeros",
        "a DFT this large": is_int8
        and 2 * geometry.frame_length(spec) * len(derived.wanted_bins(spec)) > _MAX_DENSE_WEIGHTS,
        "spectrum.offset": spec.spectrum.offset,
        "a spectrum without 'mel'": not spec.mel,
        "linear features, without 'compression'": not spec.compression,
        "PCEN": isinstance(spec.compression, Pcen),
        "compression.before_mel": geometry.compresses_before_mel(spec),
        "energy": spec.energy,
        "deltas": spec.deltas,
        "per_clip normalization": isinstance(spec.normalization, PerClip),
    }
    return [name for name, used in stages.items() if used]
