"""Harmonic stacking."""

import math

import numpy as np
from pydantic import Field, PositiveFloat

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import BandCount, Stage


class Harmonics(Stage, kind="harmonics"):
    """Copies of a constant-Q spectrum side by side, each shifted to bring one harmonic onto its fundamental.

    Band `k` of the copy for the multiple `h` is band `k + round(bands_per_octave * log2(h))` of the input, or zero
    where there is none. `output.channels` turns the copies into channels.
    """

    multiples: tuple[PositiveFloat, ...] = Field(
        min_length=1, max_length=32, description="Of the fundamental, one for each copy. 0.5 is the octave below."
    )
    bands_per_octave: int = Field(ge=1, le=192, description="Those of the input.")
    bands: BandCount | None = Field(default=None, description="In each copy. By default, as many as the input has.")

    takes = ("bands",)
    examples = [
        {"multiples": [0.5, 1, 3], "bands_per_octave": 4},
        {"multiples": [1, 2], "bands_per_octave": 3, "bands": 8},
    ]

    @property
    def _shifts(self) -> list[int]:
        return [round(self.bands_per_octave * math.log2(multiple)) for multiple in self.multiples]

    def build(self, x: Signal) -> Signal:
        bands, key = self.bands or x.bands, x.origin.key
        if bands > x.bands:
            raise MelError(f"{key}.bands is {bands}, but its input has only {x.bands}.")
        pieces: list[Signal] = []
        for multiple, shift in zip(self.multiples, self._shifts, strict=True):
            start, stop = max(shift, 0), min(shift + bands, x.bands)
            if start >= stop:
                raise MelError(f"The multiple {multiple:g} in {key}.multiples shifts every band out of the spectrum.")
            below, above = (
                [x.take_bands(0, size) * 0.0] if size else [] for size in (start - shift, shift + bands - stop)
            )
            pieces += [*below, x.take_bands(start, stop), *above]
        return pieces[0].beside(*pieces[1:]).described(band_name="features", frequencies=None)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        room, bands = max(map(abs, self._shifts)), self.bands or x.shape[1]
        zeros = xp.array(np.zeros((len(x), room)))
        padded = xp.concat([zeros, x, zeros], 1)
        return xp.concat([padded[:, room + shift : room + shift + bands] for shift in self._shifts], 1)
