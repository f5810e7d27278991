"""The spectral contrast."""

import itertools
from collections.abc import Iterator

import numpy as np
from pydantic import Field, PositiveFloat

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import (
    Stage,
)
from tflite_mel.stages.decibels import Decibels

#: Each bin that a peak or a valley takes in is a round of ops.
_MOST_BINS = 32


class Contrast(Stage, kind="contrast"):
    """For each octave, how many dB its strongest bins are above its weakest. librosa's is of the magnitude."""

    octaves: int = Field(default=6, ge=1, le=12, description="There is one band more, under `fmin`.")
    fmin: PositiveFloat = Field(default=200.0, description="Where the first octave starts, in Hz.")
    quantile: float = Field(default=0.02, gt=0, lt=1, description="The share of an octave's bins at each extreme.")
    top_db: PositiveFloat | None = Field(
        default=80.0, description="As in `db`, for the peaks and for the valleys. It needs the whole clip."
    )

    takes = ("bins",)
    magnifies_rounding = True
    examples = [{"octaves": 4, "quantile": 0.05}, {"octaves": 3, "fmin": 500, "top_db": None}]

    @property
    def _decibels(self) -> Decibels:
        return Decibels(top_db=self.top_db)

    def _bands(self, frequencies: np.ndarray) -> Iterator[tuple[range, int]]:
        """Yields each band's bins, and how many of them make its peak."""
        edges = [0, *self.fmin * 2.0 ** np.arange(self.octaves + 1)]
        for band, (low, high) in enumerate(itertools.pairwise(edges)):
            inside = np.flatnonzero((low <= frequencies) & (frequencies <= high))
            if len(inside) < 1 + (band == 0) or low >= frequencies[-1]:
                raise MelError(f"contrast has no bin from {low:g} to {high:g} Hz. Change its fmin or its octaves.")
            is_last = band == self.octaves
            # As in librosa, a band takes the bin under it, and leaves its own highest to the next.
            start, stop = inside[0] - (band > 0), len(frequencies) if is_last else inside[-1] + 1
            bins = range(start, stop - (not is_last))
            yield bins, min(len(bins), max(1, round(self.quantile * (stop - start))))

    def build(self, x: Signal) -> Signal:
        bands = [*self._bands(self.checked_frequencies(x))]
        if (most := max(count for _, count in bands)) > _MOST_BINS:
            raise MelError(
                f"A peak may take in {_MOST_BINS} bins, and one takes {most}. Lower {x.origin.key}.quantile."
            )
        levels = []
        for sign in (1, -1):
            first, *others = (_mean_of_largest(x.take_bands(b.start, b.stop) * sign, n) * sign for b, n in bands)
            levels.append(self._decibels.build(first.beside(*others)))
        return (levels[0] - levels[1]).described(content="bands", band_name="octaves", unit="dB")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        ordered = [(np.sort(np.asarray(x)[:, bins]), count) for bins, count in self._bands(xp.bin_frequencies)]
        peaks = xp.array(np.stack([band[:, -count:].mean(1) for band, count in ordered], 1))
        valleys = xp.array(np.stack([band[:, :count].mean(1) for band, count in ordered], 1))
        # A valley's dB carry the rounding of the spectrum, over the valley's own size.
        depths = np.asarray(valleys) / np.maximum(np.max(x, 1, keepdims=True), 1e-37)
        xp.note_division(10 / np.log(10), np.where(depths > 0, depths, np.inf).min(0), 0)
        return self._decibels.compute_reference(peaks, xp) - self._decibels.compute_reference(valleys, xp)


def _mean_of_largest(x: Signal, count: int) -> Signal:
    """Averages the largest values without a sort. Each round takes out one value, however many bins have it."""
    largest = x.band_max()
    if count == 1:
        return largest
    total, left = largest.clip(0, 0), largest.clip(count, count)
    for _ in range(count):
        is_largest = (x - largest).is_negative().affine(-1, 1)
        taken = is_largest.band_sum().minimum(left)
        total, left, x = total + largest * taken, left - taken, x - is_largest * 1e30
        largest = x.band_max()
    return total / count
