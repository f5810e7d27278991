"""The IR as a float graph."""

from dataclasses import replace

from tflite_mel.errors import MelError
from tflite_mel.ir import ops, stream_ops
from tflite_mel.ir.node import Node, in_order
from tflite_mel.ir.streaming import StreamingGraph
from tflite_mel.lowering.cost import MICRO_FLOAT, XNNPACK
from tflite_mel.lowering.floats import FloatLowering
from tflite_mel.lowering.half.lowering import HalfLowering, saturated

from .builder import Tensor
from .float_builder import FloatBuilder
from .program import Lowered, Probe, Program
from .resampling import mixed_down, resampled_clip

#: The difference of two such samples still fits in float16.
_LOUDEST_ON_A_GPU = 32000.0
#: float16 holds every whole number up to this.
_MOST_COUNTED = 2048


def lower(program: Program) -> Lowered:
    """With float32 inputs and outputs."""
    builder, options, stream = FloatBuilder(), program.options, program.stream
    is_fixed = bool(options.samples or options.stream)
    audio, resampler = program.input_format, program.resampler
    shape = [options.batch, program.samples, *audio.sample_shape]
    waveform, is_for_gpu = builder.input(shape, free_axis=None if is_fixed else 1), options.target == "gpu"
    waveform = mixed_down(saturated(builder, waveform, _LOUDEST_ON_A_GPU) if is_for_gpu else waveform)
    state = stream and builder.input([options.batch, stream.state_size + (resampler.state_size if resampler else 0)])
    # With few frames in a call, reading the weights is most of the work.
    compact, costs = bool(stream), MICRO_FLOAT if options.target == "micro" else XNNPACK
    last_parts: list[Tensor] = []
    if resampler and stream and state:
        waveform, last_parts = resampler(waveform, state[:, stream.state_size :], costs)
    elif audio.resamples:
        waveform = resampled_clip(waveform, audio, costs)
    nodes = [program.features, *program.next_state]
    lowering = (HalfLowering if is_for_gpu else FloatLowering)(
        builder, nodes, waveform, state, compact=compact, costs=costs
    )
    # The state comes first, so that the buffers that it is cut from are free while the DFT needs the most memory.
    parts = [lowering(part).reshape(options.batch, -1) for part in program.next_state]
    outputs = [lowering(program.features), *([builder.concat(parts + last_parts)] if stream else [])]
    indices = builder.finish(*outputs)
    probes = [_probe(node, lowering) if node else None for node, _ in program.stage_results()]
    return Lowered(builder.model, probes, indices)


def check_counts_fit_float16(program: Program, stream: StreamingGraph) -> None:
    """Raises if a stream must count further than float16 can, to find where its recording starts or ends."""
    layout, audio, hop = stream.layout, program.input_format, program.graph.timing.steps.hop
    beyond = (layout.delay or 0) + hop
    overrun, longest = audio.resampled(program.samples) + beyond, (_MOST_COUNTED - beyond) // hop * hop
    shorter = f"--stream {longest} or " * (0 < longest < program.samples and not audio.resamples)
    for node in in_order(program.features, *program.next_state):
        if isinstance(node.op, stream_ops.State) and node.op.offset == layout.overrun_index:
            count = overrun
        elif isinstance(node.op, stream_ops.Take):
            count = program.options.batch * (node.inputs[0].grid.fixed or 0)
        else:
            count = node.op.steps if isinstance(node.op, stream_ops.Positions) else 0
        if count > _MOST_COUNTED:
            raise MelError(
                f"In this stream, '{node.origin.key}' must count to {count:,} to pad a recording's ends, and a GPU's "
                f"float16 counts only to {_MOST_COUNTED:,}. Convert with {shorter}--seconds, or leave out --target gpu."
            )


def _probe(node: Node, lowering: FloatLowering) -> Probe | None:
    if isinstance(tensor := lowering.tensors.get(node), Tensor):
        return Probe([tensor], bins=lowering.bins.get(node))
    if not isinstance(node.op, ops.Gain):
        return None
    # The gain is applied later, but what it applies to may be there.
    x, *per_clip = (_probe(source, lowering) for source in node.inputs)
    if not x or None in per_clip:
        return None
    tensors = [*x.tensors, *(tensor for probe in per_clip if probe for tensor in probe.tensors)]
    return replace(x, tensors=tensors, factor=x.factor * node.op.factor)
