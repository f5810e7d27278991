"""From a Spec and its options to the bytes of a model, which are not yet checked."""

from tflite_mel.errors import MelError
from tflite_mel.ir.streaming import streamed
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model, Options
from tflite_mel.runtime.support import FLOAT16_ENTRY
from tflite_mel.spec import Spec

from . import float_model, integer, io_quantization, own_metadata, serializer
from .program import Lowered, Program
from .resampling import StreamResampler

PCM16_STEP = 2.0**-15


def input_type(options: Options) -> TensorInfo:
    """The type and scale of the model's first input."""
    return TensorInfo("waveform", (), options.input_type, PCM16_STEP if options.input_type == "int16" else None)


def program_for(spec: Spec, options: Options) -> Program:
    """It raises a MelError if a stage has no form in this kind of model."""
    if options.precision == "int8":
        raise MelError("This model takes 8-bit audio, which is no longer built. Convert it again.")
    audio, stream, resampler = options.input_format(spec.sample_rate), None, None
    if options.stream and audio.resamples:
        resampler = StreamResampler(audio, options.stream)
        stream = streamed(spec.graph, resampler.outputs, lag=resampler.lag)
    elif options.stream:
        # An integer has no room for a sample after pre-emphasis.
        stream = streamed(spec.graph, options.stream, keeps_raw_samples=options.is_integer)
    program = Program(spec, options, stream, resampler)
    if options.is_integer:
        integer.check_supported(program)
    if options.target == "gpu" and stream:
        float_model.check_counts_fit_float16(program, stream)
    return program


def lower(program: Program, features: TensorInfo | None) -> Lowered:
    """`features` is the output's type, if that is an integer."""
    options, waveform = program.options, input_type(program.options)
    if options.is_integer and features:
        return integer.lower(program, waveform, features)
    lowered = float_model.lower(program)
    if options.precision == "float16":
        io_quantization.halve_weights(lowered.model)
    if waveform.scale:
        io_quantization.quantize_input(lowered.model, waveform)
    if features:
        io_quantization.quantize_output(lowered.model, features)
    return lowered


def build(spec: Spec, options: Options, features: TensorInfo | None = None) -> Model:
    """The model, with its metadata."""
    program = program_for(spec, options)
    model = lower(program, features).model
    if options.target == "gpu":
        serializer.add_metadata(model, FLOAT16_ENTRY, b"1")
    return own_metadata.package(model, spec, options, program.stream_layout)
