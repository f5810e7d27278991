"""From frames back to samples."""

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_WHOLE_FFT, Stage

#: Each is a few ops of its own.
_MOST_OVERLAPS = 64


class OverlapAdd(Stage, kind="overlap_add"):
    """Lays the frames a hop apart, and adds them up into samples. It needs the whole clip.

    `T` frames of `L` values give `L + hop * (T - 1)` samples.
    """

    hop: int = Field(ge=1, le=MAX_WHOLE_FFT, description="The hop at which the frames were cut, or a divisor of it.")

    takes = ("frames", "bins", "bands")
    examples = [{"hop": 80}]

    def build(self, x: Signal) -> Signal:
        key, hop, overlaps = x.origin.key, self.hop, -(-x.bands // self.hop)
        if (x.hop % hop and not x.node.grid.fixed) or hop > x.bands or overlaps > _MOST_OVERLAPS:
            raise MelError(
                f"{key}.hop is {hop}. It must divide the frames' own hop of {x.hop}, and be from 1/{_MOST_OVERLAPS} of "
                f"their {x.bands} values to all of them."
            )
        spare = overlaps * hop - x.bands
        filled = x.beside(x.take_bands(0, spare) * 0.0) if spare else x
        parts = [filled.take_bands(n * hop, (n + 1) * hop) if overlaps > 1 else x for n in range(overlaps)]
        first, *others = (part.pad(n, overlaps - 1 - n) for n, part in enumerate(parts))
        return sum(others, first).as_samples().pad(0, -spare)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        frames = np.asarray(x)
        places = self.hop * np.arange(len(frames))[:, None] + np.arange(frames.shape[1])
        return xp.array(np.bincount(places.ravel(), frames.ravel()))
