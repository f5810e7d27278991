"""Keeps the bass of a pre-emphasized spectrum out of float32's rounding noise, where every value counts.

Pre-emphasis takes 20 to 30 dB off the bass, but the noise of a DFT after it is as loud there as anywhere. Under
birdsong, low bins sink into that noise. Most features are judged by their strong values, but log bands that are
normalised over the clip are not. For those, the low bins come from a matrix with the pre-emphasis folded in, whose
noise falls with its gain.
"""

from collections.abc import Iterator
from dataclasses import replace

from tflite_mel.ir import ops
from tflite_mel.ir.node import Node, in_order
from tflite_mel.lowering.dft_plans import DenseDft
from tflite_mel.lowering.spectrum import FrameSteps

#: Under this coefficient, pre-emphasis takes less than 20 dB off the bass.
_STRONG_EMPHASIS = 0.9
#: The matrix gives the bins up to an eighth of the sample rate, or as many as fit in this many weights.
_MOST_WEIGHTS = 2**16


def precise_spectra(nodes: list[Node]) -> dict[Node, Node]:
    """Maps each PowerSpectrum among the nodes that needs it to a node of the same values, with precise low bins."""
    found = {}
    for node in nodes:
        if isinstance(node.op, ops.Combine) and node.op.operator == "divide" and _has_statistic(node.inputs[1]):
            for spectrum in in_order(*_logs_behind(node.inputs[0])):
                if isinstance(spectrum.op, ops.PowerSpectrum):
                    steps = FrameSteps.before(spectrum)
                    if steps.emphasis.coefficient >= _STRONG_EMPHASIS:
                        found[spectrum] = _with_precise_bass(spectrum, spectrum.op.n_fft, steps)
    return found


def with_precise_spectra(output: Node) -> Node:
    """Returns the output of a copy of the graph in which those nodes have taken their places."""
    nodes = in_order(output)
    copies = precise_spectra(nodes)
    for node in nodes:
        if node not in copies and any(source in copies for source in node.inputs):
            copies[node] = replace(node, inputs=tuple(copies.get(source, source) for source in node.inputs))
    return copies.get(output, output)


def _has_statistic(node: Node) -> bool:
    return any(isinstance(earlier.op, ops.Reduce) for earlier in in_order(node))


def _logs_behind(last: Node) -> Iterator[Node]:
    """Yields the logarithms whose values reach a node unmixed. A matrix such as the DCT averages their errors away."""
    reaching = {last}
    for node in reversed(in_order(last)):
        if node in reaching and isinstance(node.op, ops.Log):
            yield node
        elif node in reaching and not isinstance(node.op, ops.Matrix):
            reaching.update(node.inputs)


def _with_precise_bass(spectrum: Node, n_fft: int, steps: FrameSteps) -> Node:
    def then(op: ops.Op, *inputs: Node) -> Node:
        return Node.of(op, inputs, spectrum.origin)

    length = len(steps.window)
    bins = max(1, min(n_fft // 8, _MOST_WEIGHTS // (2 * length)))
    matrix = steps.folded_into(DenseDft(n_fft, length, range(bins)))
    # The matrix removes the mean too, but a large offset would leave its rounding in the sums.
    frames = (
        then(ops.FramePreemphasis(0.0, remove_mean=True), steps.source) if steps.emphasis.remove_mean else steps.source
    )
    squares = [
        then(ops.Apply("square"), then(ops.Matrix(part.copy, bins, in_runs=True), frames))
        for part in (matrix.real, matrix.imag)
    ]
    treble = then(ops.Bands(bins, n_fft // 2 + 1), replace(spectrum))
    return then(ops.Concat(), then(ops.Combine("add"), *squares), treble)
