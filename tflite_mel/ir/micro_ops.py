"""The ops of TFLite Micro's microfrontend. Their values are whole numbers, and every back end gives the very same."""

from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.grid import Grid
from tflite_mel.ir.node import Node, in_order
from tflite_mel.ir.ops import Op, Shape

#: A noise estimate has up to 32 bits, so it is held as so many digits of so many bits, the lowest first.
NOISE_DIGITS, DIGIT_BITS = 5, 7
#: A history, in samples, that no clip reaches. It keeps a long clip from being cut into overlapping pieces.
FOR_EVER = 2**36
_MOVERS = (
    ops.Arrange,
    ops.Bands,
    ops.Concat,
    ops.Flatten,
    ops.Frame,
    ops.Limit,
    ops.PadToMultiple,
    ops.Pad,
    ops.TrimLike,
)


@dataclass(frozen=True, eq=False)
class MicroBands(Op):
    """From a frame at full scale 1: PCM, a window, a 16-bit FFT, and the root of each band's weighted power."""

    window: np.ndarray
    n_fft: int
    #: [bins, bands]
    bank: np.ndarray
    #: Whether a windowed sample of -32768 restarts the search for the frame's peak. If not, it is passed over.
    restarts_peak: bool

    def shape(self, *shapes: Shape) -> Shape:
        return self.bank.shape[1:]


@dataclass(frozen=True, eq=False)
class MicroNoise(Op):
    """`e[t] = (share * (x[t] << bits) + (2 ** 14 - share) * e[t - 1]) >> 14`, with each band's digits side by side.

    `e[-1]` is zero, or a second input.
    """

    shares: np.ndarray
    bits: int

    def shape(self, *shapes: Shape) -> Shape:
        return (len(self.shares) * NOISE_DIGITS,)

    def grid(self, *grids: Grid) -> Grid:
        # Rounding can keep two estimates apart for ever.
        return replace(grids[0], history=FOR_EVER)


@dataclass(frozen=True, eq=False)
class MicroFeatures(Op):
    """From the bands and their noise: noise reduction, and then PCAN and the logarithm if they are wanted."""

    noise_bits: int
    #: The share of a band that stays, however strong its noise, with 14 fraction bits.
    least_share: int
    #: PCAN's gain curve, and the bits by which its product with a band is shifted down.
    gains: np.ndarray | None
    gain_shift: int
    #: The bits by which the logarithm's input and its result are shifted up.
    correction_bits: int
    log_shift: int | None
    #: The result is times 5 / 128, which is 1 / 25.6.
    is_divided: bool

    def shape(self, *shapes: Shape) -> Shape:
        return shapes[0]


def only_moves(op: Op) -> bool:
    """Whether each value of its result is one of its input's, or zero."""
    return isinstance(op, _MOVERS) or (isinstance(op, ops.PadOrTrim) and not op.value)


def microfrontends(output: Node) -> list[Node]:
    """The results of all those that lead to this node."""
    return [node for node in in_order(output) if isinstance(node.op, MicroFeatures)]


def exact_sources(output: Node) -> list[Node]:
    """The microfrontends' results, if this node holds their values and nothing else. Otherwise none."""
    found, reached = [], {output}
    for node in reversed(in_order(output)):
        if node not in reached:
            continue
        if isinstance(node.op, MicroFeatures):
            found.append(node)
        elif only_moves(node.op):
            reached.update(node.inputs)
        else:
            return []
    return found
