"""Values in order of their size."""

from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Sort(Stage, kind="sort"):
    """Sorts the values from the lowest up, as `np.sort` does."""

    over: Literal["time", "bands"] = Field(
        default="time", description="`time` sorts each band's values, which needs the whole clip."
    )

    takes = ANY_VALUES
    examples = [{}, {"over": "bands"}]

    def build(self, x: Signal) -> Signal:
        if self.over == "time":
            return x.sorted_in_time().like(x)
        if x.content == "samples":
            raise MelError(f"{x.origin.key}.over is 'bands', but samples have no bands. Put it after 'frames'.")
        return x.sorted_bands().like_all_bands_of(x).described(content="bands", band_name="ranks", frequencies=None)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(np.sort(np.asarray(x), 0 if self.over == "time" else 1))
