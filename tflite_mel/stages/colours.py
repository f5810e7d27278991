"""A colour map."""

import functools
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage

_Colour = Annotated[tuple[Annotated[float, Field(ge=-1e12, le=1e12)], ...], Field(min_length=1, max_length=4)]


class Colours(Stage, kind="colours"):
    """Gives each value the colour of that number in a table. Values beyond the table take its first or its last colour.

    The values should be whole numbers, as after `round`. The result has the first channel of all bands, then the
    second, and so on, which is how `rescale` and `output` take `channels`.
    """

    table: tuple[_Colour, ...] = Field(
        min_length=1, max_length=4096, description="A row for each colour, with a value for each of 1 to 4 channels."
    )

    examples = [{"table": [[0.1, 0.9], [0.4, 0.2], [1.0, 0.5]]}]

    @model_validator(mode="after")
    def _check(self) -> "Colours":
        if len(set(map(len, self.table))) > 1:
            raise ValueError("all rows of 'table' must have the same length")
        return self

    def build(self, x: Signal) -> Signal:
        index = (x + 0.5).apply("floor")
        first, *others = (index.look_up(channel) for channel in np.array(self.table).T)
        return first.beside(*others).described(content="bands").noting(has_jumps=True)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        table, (low, high) = np.array(self.table), xp.bounds(x)
        # The margin is for values that are not whole, which may lie halfway between two colours.
        first, last = (
            np.clip(np.floor(side + 0.5 + margin * abs(xp.nudge)), 0, len(table) - 1).astype(int)
            for side, margin in ((low, -1e-3), (high, 1e-3))
        )
        candidates = (table[np.minimum(first + number, last)] for number in range((last - first).max() + 1))
        colours = functools.reduce(np.maximum if xp.nudge > 0 else np.minimum, candidates)
        return xp.array(colours.swapaxes(1, 2).reshape(len(colours), -1))
