"""A range of bands."""

import numpy as np
from pydantic import Field, NonNegativeInt

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_WHOLE_FFT, Stage


class Bands(Stage, kind="bands"):
    """Keeps the bands of a Python slice. A `step` of -1 flips them."""

    start: int | None = Field(
        default=None, description="The first, counted from 0. A negative one counts from the end."
    )
    stop: int | None = Field(default=None, description="The first that is left out.")
    step: int = Field(default=1, description="From one to the next.")
    indices: tuple[NonNegativeInt, ...] = Field(
        default=(), max_length=MAX_WHOLE_FFT, description="Of those that the slice keeps, take these, in this order."
    )

    examples = [{"start": 1, "stop": -2}, {"step": -1, "indices": [3, 0, 9, 9]}, {"start": 2, "step": 3}]

    def build(self, x: Signal) -> Signal:
        if not self.step or not len(indices := np.arange(x.bands)[self.start : self.stop : self.step]):
            raise MelError(f"'{x.origin.key}' keeps none of the {x.bands} bands. Change its start, stop or step.")
        if max(self.indices, default=0) >= len(indices):
            raise MelError(f"{x.origin.key}.indices go up to {max(self.indices)}, but there are {len(indices)} bands.")
        indices = indices[list(self.indices)] if self.indices else indices
        frequencies = None if x.frequencies is None else x.frequencies[indices]
        kept = x.select_bands(indices).like_all_bands_of(x).described(band_name=x.band_name, frequencies=frequencies)
        return kept if x.content == "frames" else kept.described(content="bands")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        kept = x[:, self.start : self.stop : self.step]
        return xp.array(np.asarray(kept)[:, self.indices]) if self.indices else kept
