"""The mel filterbank."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from tflite_mel.errors import MelError
from tflite_mel.filters import mel
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import BandCount, SampleRate, Stage


class Mel(Stage, kind="mel"):
    """Sums the bins into triangular bands.

    In `scale`, `triangles` and `norm`, librosa's bank is `slaney, hz, area`, torchaudio's is `htk, hz, peak`, and
    tf.signal's and Kaldi's is `htk, mel, peak`. A band that falls between two bins or above the Nyquist frequency is
    empty. Deployed models have such bands, so they get a warning and no error.
    """

    bands: BandCount = Field(description="The number of triangles.")
    fmin: NonNegativeFloat = Field(default=0.0, description="Where the first starts, in Hz.")
    fmax: PositiveFloat | None = Field(default=None, description="Where the last ends. By default, at half the rate.")
    scale: Literal["slaney", "htk"] = Field(default="slaney", description="The mel scale on which they are spread.")
    triangles: Literal["hz", "mel"] = Field(default="hz", description="The unit in which their sides are straight.")
    norm: Literal["area", "peak", "sum"] = Field(
        default="area", description="Each has an `area` of 1 in Hz, a `peak` of 1, or weights that `sum` to 1."
    )
    last_bin_hz: PositiveFloat | None = Field(
        default=None,
        description="Spread the bins evenly up to this frequency, as tf.signal and torchaudio do even at odd sizes.",
    )
    sample_rate: SampleRate | None = Field(
        default=None, description="Build the bands as if the audio had this rate. `fmin` and `fmax` then refer to it."
    )

    takes = ("bins",)
    examples = [
        {"bands": 40},
        {"bands": 23, "fmin": 125, "fmax": 3500, "scale": "htk", "triangles": "mel", "norm": "peak"},
        {"bands": 18, "norm": "sum", "sample_rate": 22050},
    ]

    def nominal_rate(self, audio_rate: int) -> int:
        """The rate that the bands are built for."""
        return self.sample_rate or audio_rate

    def edges(self, audio_rate: int) -> np.ndarray:
        """`bands + 2` frequencies, in Hz at the nominal rate."""
        return mel.band_edges(self.bands, self.fmin, self.fmax or self.nominal_rate(audio_rate) / 2, self.scale)

    def matrix(self, audio_rate: int, n_fft: int) -> np.ndarray:
        """[n_fft // 2 + 1, bands]"""
        spacing = self.last_bin_hz / (n_fft // 2) if self.last_bin_hz else self.nominal_rate(audio_rate) / n_fft
        bins, straight_in = np.arange(n_fft // 2 + 1) * spacing, self.scale if self.triangles == "mel" else None
        return mel.triangles(bins, self.edges(audio_rate), straight_in=straight_in, norm=self.norm)

    def build(self, x: Signal) -> Signal:
        rate, n_fft = x.notes["sample_rate"], x.notes["n_fft"]
        nyquist = self.nominal_rate(rate) / 2
        if self.fmin >= nyquist:
            raise MelError(
                f"mel.fmin is {self.fmin:g} Hz, not below the Nyquist frequency ({nyquist:g} Hz). "
                "Lower fmin, or raise sample_rate."
            )
        if self.fmax and self.fmin >= self.fmax:
            raise MelError(f"mel.fmin ({self.fmin:g} Hz) must be below mel.fmax ({self.fmax:g} Hz).")
        if x.bands != n_fft // 2 + 1:
            raise MelError(f"'mel' takes the spectrum's {n_fft // 2 + 1} bins, but gets {x.bands}. Put it earlier.")
        bands = x.matmul(lambda: self.matrix(rate, n_fft), self.bands)
        # Bands of a spectrum that was compressed or scaled bin by bin stand for no one strength.
        is_linear = x.scale and not x.scale.is_logarithmic and np.ndim(x.scale.factor) == 0
        frequencies = self.edges(rate)[1:-1] * rate / self.nominal_rate(rate)
        return (bands.like(x) if is_linear else bands).described(
            content="bands", band_name="mel bands", frequencies=frequencies
        )

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return x @ self.matrix(xp.notes["sample_rate"], xp.notes["n_fft"])

    def warnings(self, x: Signal) -> Iterator[str]:
        rate = x.notes["sample_rate"]
        nyquist = self.nominal_rate(rate) / 2
        is_too_high = self.edges(rate)[:-2] >= nyquist
        if (self.fmax or 0) > nyquist:
            yield (
                f"mel.fmax is {self.fmax:g} Hz, above the Nyquist frequency ({nyquist:g} Hz), so {is_too_high.sum()} "
                f"of the {self.bands} mel bands are always empty. Keep it if you trained that way: another fmax "
                "moves every band."
            )
        if len(empty := np.flatnonzero(~self.matrix(rate, x.notes["n_fft"]).any(0) & ~is_too_high)):
            yield (
                f"{len(empty)} of the {self.bands} mel bands fall between two bins and are always empty (the first is "
                f"band {empty[0]}). Keep them if you trained that way. Otherwise use fewer bands or a larger n_fft."
            )
