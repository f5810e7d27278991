"""The sizes and traits that every op states, so that a pass or a back end need not ask for its class."""

from typing import ClassVar

import numpy as np

from tflite_mel.ir.encoding import FLOAT, Encoding
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.grid import Grid, common_grid

#: The axes after time: none for samples, one for bands, and two for patches.
Shape = tuple[int, ...]
#: One number, or one for each band.
Constant = np.ndarray | float


class Op:
    """An operation on signals. The defaults promise nothing, so an op states only the traits that it has."""

    #: Each step of the result comes from the same step of each input.
    is_stepwise: ClassVar[bool] = False
    #: Each value of the result comes from the same value of each input.
    is_elementwise: ClassVar[bool] = False
    #: The op carries a state from step to step. That starts at zero, unless a second input gives it.
    is_recurrent: ClassVar[bool] = False
    #: The result is the audio that the stages take, or an earlier form of it.
    is_audio_input: ClassVar[bool] = False
    #: The result draws on the input from its first step to its last.
    spans_its_input: ClassVar[bool] = False
    #: The op reads the values of this many inputs, and only the length of the others. None stands for all.
    inputs_read: ClassVar[int | None] = None
    #: The lengths of so many inputs, from the first, do not limit that of the result.
    inputs_of_any_length: ClassVar[int] = 0

    def shape(self, *shapes: Shape) -> Shape:
        """Returns the shape of a step of the result, given those of the inputs."""
        return np.broadcast_shapes(*shapes)

    def grid(self, *grids: Grid) -> Grid:
        """Returns where the result's steps lie. An input of a single step serves every step of the others."""
        return common_grid(tuple(grid for grid in grids if grid.fixed != 1) or grids)

    def encoding(self, *encodings: Encoding) -> Encoding:
        """Returns how the result's values are stored, given how those of the inputs are."""
        return encodings[0] if encodings else FLOAT

    def steps_needed(self, steps: int) -> int:
        """Returns how many steps each input must have for the result to have `steps`."""
        return steps

    def changes_with_zero_padding(self, shape: Shape) -> bool:
        """Returns whether silence after the clip changes the result. `shape` is the input's."""
        return False

    @property
    def needs_whole_clip(self) -> bool:
        """Whether a step of the result may depend on the clip's last sample."""
        return False

    @property
    def is_summary(self) -> bool:
        """Whether the result is a single step, which stands for the whole input."""
        return False

    @property
    def time_window(self) -> Framing | None:
        """The input's steps that make each step of the result, if the op slides a window along time."""
        return None

    @property
    def state_op(self) -> "Op":
        """For a recurrent op, the op on the same inputs whose last step is the state to go on from."""
        return self

    @property
    def fft_size(self) -> int:
        """The length to which the op pads each frame for a DFT, or 0 if it takes none."""
        return 0

    @property
    def only_moves(self) -> bool:
        """Whether each value of the result is a value of an input, or zero."""
        return False

    @property
    def treats_bands_alike(self) -> bool:
        """Whether the op is elementwise, and would do the same to its input's bands in any other order."""
        return self.is_elementwise

    @property
    def is_logarithm(self) -> bool:
        """Whether the result is a logarithm, which is infinite where its argument is zero."""
        return False

    @property
    def constant_factor(self) -> Constant | None:
        """The constant that the op multiplies by, if that is all that it does."""
        return None

    @property
    def degree(self) -> float | None:
        """The power for which `op(g * x) == g ** degree * op(x)`. A gain may then as well come after the op."""
        return None


class Stepwise(Op):
    """An op that works on each step alone."""

    is_stepwise = True


class Elementwise(Stepwise):
    """An op that works on each value alone."""

    is_elementwise = True
