"""The ops of TFLite Micro's microfrontend. Their values are whole numbers, and every back end gives the very same."""

from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.ir.grid import Grid
from tflite_mel.ir.node import Node, in_order
from tflite_mel.ir.ops import Op, Shape, Stepwise

#: A noise estimate has up to 32 bits, so it is held as so many digits of so many bits, the lowest first.
NOISE_DIGITS, DIGIT_BITS = 5, 7
#: A history, in samples, that no clip reaches. It keeps a long clip from being cut into overlapping pieces.
FOR_EVER = 2**36


@dataclass(frozen=True, eq=False)
class MicroBands(Stepwise):
    """The root of each band's weighted power. The frame becomes PCM, and goes through a window and a 16-bit FFT."""

    window: np.ndarray
    n_fft: int
    #: [bins, bands]
    bank: np.ndarray
    #: Whether a windowed sample of -32768 restarts the search for the frame's peak. If not, it is passed over.
    restarts_peak: bool

    def shape(self, *shapes: Shape) -> Shape:
        return self.bank.shape[1:]

    @property
    def fft_size(self) -> int:
        return self.n_fft


@dataclass(frozen=True, eq=False)
class MicroNoise(Op):
    """`e[t] = (share * (x[t] << bits) + (2 ** 14 - share) * e[t - 1]) >> 14`, with each band's digits side by side.

    `e[-1]` is zero, or a second input.
    """

    shares: np.ndarray
    bits: int
    is_recurrent = True

    def shape(self, *shapes: Shape) -> Shape:
        return (len(self.shares) * NOISE_DIGITS,)

    def grid(self, *grids: Grid) -> Grid:
        # Rounding can keep two estimates apart for ever.
        return replace(grids[0], history=FOR_EVER)


@dataclass(frozen=True, eq=False)
class MicroFeatures(Stepwise):
    """The bands less their noise, which is the second input, and then PCAN and the logarithm if they are wanted."""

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


def microfrontends(output: Node) -> list[Node]:
    """Returns the result of each microfrontend that leads to `output`."""
    return [node for node in in_order(output) if isinstance(node.op, MicroFeatures)]


def exact_sources(output: Node) -> list[Node]:
    """Returns the microfrontends' results if `output` holds their values and nothing else, and otherwise none."""
    found, reached = [], {output}
    for node in reversed(in_order(output)):
        if node not in reached:
            continue
        if isinstance(node.op, MicroFeatures):
            found.append(node)
        elif node.op.only_moves:
            reached.update(node.inputs)
        else:
            return []
    return found
