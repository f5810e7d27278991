"""The peaks of each frame's spectrum."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Fraction, Stage


class Pitches(Stage, kind="pitches"):
    """`librosa.piptrack`. A peak's bin holds the top of a parabola through it and its neighbours. Others hold 0."""

    gives: Literal["frequencies", "magnitudes"] = Field(default="frequencies", description="Of that top.")
    fmin: NonNegativeFloat = Field(default=150.0, description="The lowest bin that can be a peak, in Hz.")
    fmax: NonNegativeFloat = Field(default=4000.0, description="A peak's bin lies under this.")
    threshold: Fraction = Field(default=0.1, description="A peak is over this share of its frame's highest value.")

    takes = ("bins",)
    examples = [{}, {"gives": "magnitudes", "fmin": 0, "threshold": 0.3}]

    def _range(self, frequencies: np.ndarray) -> np.ndarray:
        bins = np.arange(1, len(frequencies) - 1)
        return bins[(self.fmin <= frequencies[bins]) & (frequencies[bins] < self.fmax)]

    def peaks(self, x: Signal) -> tuple[np.ndarray, Signal, Signal, Signal]:
        """Returns the bins in range. For each it gives whether it is a peak, and its top's frequency and magnitude."""
        frequencies = self.checked_frequencies(x)
        if not len(bins := self._range(frequencies)):
            raise MelError(f"'{x.origin.key}' finds no bin from {self.fmin:g} to {self.fmax:g} Hz. Use a longer n_fft.")
        below, own, above = (x.select_bands(bins + offset) for offset in (-1, 0, 1))
        is_peak = own.exceeds(below.maximum(x.band_max() * self.threshold)) * above.exceeds(own).affine(-1, 1)
        slope = (above - below) * 0.5
        shift = slope * is_peak / ((own - below) + (own - above)).clip(low=1e-37)
        return bins, is_peak, (shift + bins * 1.0) * frequencies[1], own + slope * shift * 0.5

    def build(self, x: Signal) -> Signal:
        bins, is_peak, frequencies, magnitudes = self.peaks(x)
        tops = is_peak * (frequencies if self.gives == "frequencies" else magnitudes)
        below, above = (x.take_bands(0, count) * 0.0 for count in (int(bins[0]), x.bands - 1 - int(bins[-1])))
        return below.beside(tops, above).described(content="bands").noting(has_jumps=True)

    def reference_peaks(self, x: Array, xp: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """Returns the frequencies and the magnitudes, in float64."""
        values, bins = np.asarray(x), self._range(xp.bin_frequencies)
        below, own, above = (values[:, bins + offset] for offset in (-1, 0, 1))
        highest = values.max(1, keepdims=True)
        raised = own + 2e-6 * xp.nudge * highest
        is_peak = (raised > self.threshold * highest) & (raised > below) & (raised >= above)
        with np.errstate(all="ignore"):
            shift = np.clip(np.nan_to_num((below - above) / (below + above - 2 * own) / 2), -1, 1)
        tops = np.zeros((2, *values.shape))
        tops[:, :, bins] = is_peak * [(bins + shift) * xp.bin_frequencies[1], own + (above - below) * shift / 4]
        return tops[0], tops[1]

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(self.reference_peaks(x, xp)[self.gives == "magnitudes"])
