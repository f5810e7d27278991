"""Keeps the bass of a pre-emphasized spectrum out of float32's rounding noise, where every value counts.

Pre-emphasis takes 20 to 30 dB off the bass, but the noise of a DFT after it is as loud there as anywhere. Under
birdsong, low bins sink into that noise. Most features are judged by their strong values, but log bands that are
normalised over the clip are not. For those, the low bins come from a matrix with the pre-emphasis folded in, whose
noise falls with its gain.
"""

from collections.abc import Iterator

from tflite_mel.ir import ops
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.node import Node, in_order
from tflite_mel.ir.signal import Signal
from tflite_mel.lowering.dft_plans import DenseDft

#: Under this coefficient, pre-emphasis takes less than 20 dB off the bass.
_STRONG_EMPHASIS = 0.9
#: The matrix gives the bins up to an eighth of the sample rate, or as many as fit in this many weights.
_MOST_WEIGHTS = 2**16


def with_precise_bass(graph: Graph) -> Graph:
    """Returns a folded graph with precise low bins in each spectrum that needs them."""
    quotients = (node for node in graph.nodes if node.op == ops.Combine("divide") and _has_statistic(node.inputs[1]))
    normalised = set(in_order(*(log for node in quotients for log in _logs_behind(node.inputs[0]))))
    return graph.rewritten(lambda node: _with_precise_bass(node) if node in normalised else node)


def _has_statistic(node: Node) -> bool:
    return any(earlier.op.is_summary for earlier in in_order(node))


def _logs_behind(last: Node) -> Iterator[Node]:
    """Yields the logarithms whose values reach a node unmixed. A matrix such as the DCT averages their errors away."""
    reaching = {last}
    for node in reversed(in_order(last)):
        if node in reaching and node.op.is_logarithm:
            yield node
        elif node in reaching and not isinstance(node.op, ops.Matrix):
            reaching.update(node.inputs)


def _with_precise_bass(node: Node) -> Node:
    op = node.op
    if not isinstance(op, ops.PowerSpectrum) or not op.emphasis or op.emphasis.coefficient < _STRONG_EMPHASIS:
        return node
    frames = Signal(node.inputs[0], node.origin)
    bins = max(1, min(op.n_fft // 8, _MOST_WEIGHTS // (2 * frames.bands)))
    matrix = DenseDft(op.n_fft, frames.bands, range(bins)).matrix_for(op)
    if op.emphasis.remove_mean:
        # The matrix removes the mean too, but a large offset would leave its rounding in the sums.
        frames = frames.then(ops.FramePreemphasis(0.0, remove_mean=True))
    real, imaginary = (frames.matmul(x.copy, bins, in_runs=True).apply("square") for x in (matrix.real, matrix.imag))
    return (real + imaginary).beside(Signal.of(node).take_bands(bins)).node
