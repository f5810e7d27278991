"""The IR as a float graph."""

from dataclasses import replace

from tflite_mel.ir import ops
from tflite_mel.ir.node import Node
from tflite_mel.lowering.cost import MICRO_FLOAT, XNNPACK
from tflite_mel.lowering.floats import FloatLowering

from .builder import Tensor
from .float_builder import FloatBuilder
from .program import Lowered, Probe, Program
from .resampling import mixed_down, resampled_clip


def lower(program: Program) -> Lowered:
    """With float32 inputs and outputs."""
    builder, options, stream = FloatBuilder(), program.options, program.stream
    is_fixed = bool(options.samples or options.stream)
    audio, resampler = program.input_format, program.resampler
    shape = [options.batch, program.samples, *audio.sample_shape]
    waveform = mixed_down(builder.input(shape, free_axis=None if is_fixed else 1))
    state = stream and builder.input([options.batch, stream.state_size + (resampler.state_size if resampler else 0)])
    # With few frames in a call, reading the weights is most of the work.
    compact, costs = bool(stream), MICRO_FLOAT if options.target == "micro" else XNNPACK
    last_parts: list[Tensor] = []
    if resampler and stream and state:
        waveform, last_parts = resampler(waveform, state[:, stream.state_size :], costs)
    elif audio.resamples:
        waveform = resampled_clip(waveform, audio, costs)
    nodes = [program.features, *program.next_state]
    lowering = FloatLowering(builder, nodes, waveform, state, compact=compact, costs=costs)
    # The state comes first, so that the buffers that it is cut from are free while the DFT needs the most memory.
    parts = [lowering(part).reshape(options.batch, -1) for part in program.next_state]
    outputs = [lowering(program.features), *([builder.concat(parts + last_parts)] if stream else [])]
    indices = builder.finish(*outputs)
    probes = [_probe(node, lowering) if node else None for node, _ in program.stage_results()]
    return Lowered(builder.model, probes, indices)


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
