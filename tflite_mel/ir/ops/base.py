"""What every op has."""

from typing import ClassVar

import numpy as np

from tflite_mel.ir.grid import Grid, common_grid

#: The axes after time: none for samples, one for bands, and two for patches.
Shape = tuple[int, ...]


class Op:
    """By default an op works on each step alone, and keeps its shape."""

    #: If `op(g * x) == g ** degree * op(x)`, a gain before the op may as well come after it.
    degree: ClassVar[int | None] = None

    @property
    def needs_whole_clip(self) -> bool:
        """Whether a step of its result may depend on the clip's last sample."""
        return False

    def shape(self, *shapes: Shape) -> Shape:
        """Of the result, from those of the inputs."""
        return np.broadcast_shapes(*shapes)

    def grid(self, *grids: Grid) -> Grid:
        """Of the result, from those of the inputs. One that has a single step serves every step of the others."""
        return common_grid(tuple(grid for grid in grids if grid.fixed != 1) or grids)

    def steps_needed(self, steps: int) -> int:
        """How many steps each input must have, for so many in the result."""
        return steps

    def changes_with_zero_padding(self, shape: Shape) -> bool:
        """Whether lengthening the clip with silence changes the result. `shape` is the input's."""
        return False
