"""The mel filterbank."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from tflite_mel.errors import MelError
from tflite_mel.filters import mel
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_FFT, BandCount, SampleRate, Stage


class Mel(Stage, kind="mel"):
    """Sums the bins into triangular bands.

    In `scale`, `triangles` and `norm`, librosa's bank is `slaney, hz, area`, torchaudio's is `htk, hz, peak`, and
    tf.signal's and Kaldi's is `htk, mel, peak`. A band that falls between two bins or above the Nyquist frequency is
    empty. Deployed models have such bands, so they get a warning and no error.

    These banks all have `scale: htk` and `norm: peak`:

    | As in | Keys |
    |---|---|
    | python_speech_features | `triangles: bins` |
    | Edge Impulse | `triangles: bins`, `keep_peaks: true` |
    | speechpy 2.4 | The same, and `snap_size` at `n_fft // 2 + 2`. At 16 kHz it rounds to `fmax: 7999.999`. |
    | TensorFlow's `Mfcc` op | `triangles: mel`, with `first_bin` at `int(1.5 + fmin * n_fft / rate)` |
    | HTK | The same, and `last_bin` at `int(fmax * n_fft / rate - 0.5)` |
    | SpeechBrain | `triangles: symmetric` |
    """

    bands: BandCount = Field(description="The number of triangles.")
    fmin: NonNegativeFloat = Field(default=0.0, description="Where the first starts, in Hz.")
    fmax: PositiveFloat | None = Field(default=None, description="Where the last ends. By default, at half the rate.")
    scale: Literal["slaney", "htk"] = Field(default="slaney", description="The mel scale on which they are spread.")
    triangles: Literal["hz", "mel", "bins", "symmetric"] = Field(
        default="hz",
        description="The unit in which their sides are straight. With `bins`, each corner is first snapped to a "
        "bin. A `symmetric` one is straight in Hz, and falls as steeply as it rises.",
    )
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
    snap_size: int | None = Field(
        default=None,
        ge=1,
        le=2 * MAX_FFT,
        description="With `triangles: bins`, a corner at `f` Hz goes to bin `snap_size * f / rate`, rounded. By "
        "default it is `n_fft + 1`.",
    )
    snap: Literal["down", "nearest", "up"] = Field(
        default="down", description="With `triangles: bins`, the way in which a corner is rounded."
    )
    wide_feet: bool = Field(
        default=False,
        description="With `triangles: bins`, each triangle starts a bin earlier and ends a bin later, so that the bins "
        "of its corners have some weight.",
    )
    keep_peaks: bool = Field(
        default=False,
        description="With `triangles: bins`, a triangle whose peak and end share a bin has a weight of 1 there, not 0.",
    )
    first_bin: int = Field(default=0, ge=0, le=MAX_FFT, description="The bins below it get no weight.")
    last_bin: int | None = Field(default=None, ge=0, le=MAX_FFT, description="The bins above it get no weight.")

    takes = ("bins",)
    examples = [
        {"bands": 40},
        {"bands": 23, "fmin": 125, "fmax": 3500, "scale": "htk", "triangles": "mel", "norm": "peak"},
        {"bands": 18, "norm": "sum", "sample_rate": 22050},
        {"bands": 26, "scale": "htk", "triangles": "bins", "norm": "peak"},
        {"bands": 20, "fmin": 300, "scale": "htk", "triangles": "bins", "snap_size": 130, "keep_peaks": True},
        {"bands": 24, "fmin": 20, "scale": "htk", "triangles": "symmetric", "norm": "peak", "first_bin": 2},
    ]

    @model_validator(mode="after")
    def _check(self) -> "Mel":
        if self.triangles != "bins" and (self.snap_size or self.keep_peaks):
            raise ValueError("'snap_size' and 'keep_peaks' need 'triangles: bins'")
        if self.triangles != "bins" and (self.snap != "down" or self.wide_feet):
            raise ValueError("'snap' and 'wide_feet' need 'triangles: bins'")
        if self.last_bin is not None and self.last_bin < self.first_bin:
            raise ValueError(f"'last_bin' ({self.last_bin}) must be at least 'first_bin' ({self.first_bin})")
        if self.triangles == "bins" and self.last_bin_hz:
            raise ValueError("'last_bin_hz' has no effect with 'triangles: bins'. Use 'snap_size'")
        return self

    def nominal_rate(self, audio_rate: float) -> float:
        """Returns the sample rate that the bands are built for."""
        return self.sample_rate or audio_rate

    def edges(self, audio_rate: float) -> np.ndarray:
        """Returns the triangles' `bands + 2` corners, in Hz at the nominal rate."""
        return mel.band_edges(self.bands, self.fmin, self.fmax or self.nominal_rate(audio_rate) / 2, self.scale)

    def corner_bins(self, audio_rate: float, n_fft: int) -> np.ndarray:
        """Returns the `bands + 2` bins that `triangles: bins` puts the corners on."""
        size = self.snap_size or n_fft + 1
        return mel.whole_bins(size * self.edges(audio_rate) / self.nominal_rate(audio_rate), self.snap)

    def matrix(self, audio_rate: float, n_fft: int) -> np.ndarray:
        """Returns the filterbank, as [n_fft // 2 + 1, bands]."""
        rate, edges, bins = self.nominal_rate(audio_rate), self.edges(audio_rate), np.arange(n_fft // 2 + 1)
        bins_hz = bins * (self.last_bin_hz / (n_fft // 2) if self.last_bin_hz else rate / n_fft)
        if self.triangles == "bins":
            corners = self.corner_bins(audio_rate, n_fft)
            weights = mel.snapped_triangles(bins, corners, keep_peaks=self.keep_peaks, wide_feet=self.wide_feet)
        elif self.triangles == "symmetric":
            weights = mel.symmetric_triangles(bins_hz, edges)
        else:
            weights = mel.triangles(bins_hz, edges, straight_in=self.scale if self.triangles == "mel" else None)
        weights[: self.first_bin] = 0
        if self.last_bin is not None:
            weights[self.last_bin + 1 :] = 0
        widths = 2 * np.diff(edges)[:-1] if self.triangles == "symmetric" else edges[2:] - edges[:-2]
        return mel.normalized(weights, widths, self.norm)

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
        bands = x.for_a_matrix().matmul(lambda: self.matrix(rate, n_fft), self.bands)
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
