"""How far a clip's pitches lie from the usual scale."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage
from tflite_mel.stages.pitches import Pitches
from tflite_mel.stages.place import Place

#: The tunings that an estimate can give, in bands.
TUNINGS = np.arange(-50, 50) / 100
#: float32 may move a peak this far, in steps of TUNINGS.
_EDGE = 2e-3


class Tuning(Stage, kind="tuning"):
    """`librosa.estimate_tuning`: where most of the clip's stronger peaks lie between two bands, from -0.5 to 0.49.

    It gives one value, and needs the whole clip.
    """

    bands_per_octave: int = Field(default=12, ge=1, le=192, description="They count from A at 440 Hz.")
    of: Literal["spectrum", "frequencies"] = Field(
        default="spectrum",
        description="`frequencies` takes all values above zero, in Hz, as `librosa.pitch_tuning` does.",
    )

    takes = ("bins", "bands")
    is_costly = True
    examples = [{}]

    def _counted(self, x: Signal) -> tuple[Signal, Signal]:
        """Returns frequencies, and a mask of those that count."""
        if self.of == "frequencies":
            return x, x.exceeds(0)
        if x.content != "bins":
            raise MelError(f"'{x.origin.key}' takes a spectrum's bins. For frequencies in Hz, give of: frequencies.")
        bins, is_peak, frequencies, magnitudes = Pitches().peaks(x)
        peaks = is_peak.band_sum().running_sum().max()
        # The others are zero, so the peaks have the highest ranks. From this one up, they are at least their median.
        last = (peaks.clip(0, 0) + x.count()).affine(len(bins), -1)
        middle = (magnitudes * is_peak).ranked(
            last - (peaks - 1).clip(low=0).affine(0.5).apply("floor"), over_bands=True
        )
        return frequencies, is_peak * middle.exceeds(magnitudes).affine(-1, 1)

    def index(self, x: Signal) -> Signal:
        """Returns the estimate's index in TUNINGS."""
        frequencies, is_strong = self._counted(x)
        bands = (frequencies / 440).log(floor=1e-9).affine(self.bands_per_octave / math.log(2), 0.5)
        numbers = ((bands - bands.apply("floor")) * len(TUNINGS)).apply("floor").clip(high=len(TUNINGS) - 1)
        # The sum of `min(n, k)` rises with `k` by the count of those over `k`, so its second difference is a histogram.
        numbers = (numbers + 1) * is_strong
        sums = Signal.beside(*(numbers.clip(high=k).band_sum() for k in range(len(TUNINGS) + 2)))
        counts = sums.take_bands(1, len(TUNINGS) + 1) * 2 - sums.take_bands(0, len(TUNINGS)) - sums.take_bands(2)
        # A clip with no peak is in tune.
        return Place(over="bands").build(
            counts.mean() + is_strong.band_max().max().affine(-1, 1).broadcast_bands(len(TUNINGS)) * (TUNINGS == 0)
        )

    def build(self, x: Signal) -> Signal:
        return self.index(x).affine(1 / len(TUNINGS), TUNINGS[0]).noting(has_ties=x.notes.get("has_ties"))

    def estimate(self, x: Array, xp: Arrays) -> float:
        """Returns the estimate in float64. With a nudge, it is the first or the last that float32 could give."""
        is_given = self.of == "frequencies"
        frequencies, magnitudes = [np.asarray(x)] * 2 if is_given else Pitches().reference_peaks(x, _without_nudge(xp))
        if not (is_peak := frequencies > 0).any():
            return 0.0
        places = (self.bands_per_octave * np.log2(frequencies[is_peak] / 440) + 0.5) * len(TUNINGS)
        strength = np.full(len(places), 2) if is_given else magnitudes[is_peak] / np.median(magnitudes[is_peak])

        def counts(is_counted: np.ndarray, moved: float = 0.0) -> np.ndarray:
            return np.bincount(np.floor(places[is_counted] + moved).astype(int) % len(TUNINGS), minlength=len(TUNINGS))

        if not xp.nudge:
            return TUNINGS[counts(strength >= 1).argmax()]
        is_near_an_edge = abs(places - np.rint(places)) < _EDGE
        sure = counts((strength > 1 + 1e-5) & ~is_near_an_edge)
        is_possible = strength > 1 - 1e-5
        possible = counts(is_possible, -_EDGE) + counts(is_possible & is_near_an_edge, _EDGE)
        return TUNINGS[possible >= sure.max()][0 if xp.nudge < 0 else -1]

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(np.full((1, 1), self.estimate(x, xp)))


def _without_nudge(xp: Arrays) -> Arrays:
    plain = Arrays()
    plain.notes = xp.notes
    return plain
