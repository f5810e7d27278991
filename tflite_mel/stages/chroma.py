"""The strength of each pitch class."""

from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.filters import chroma
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage
from tflite_mel.stages.per_frame import PerFrame
from tflite_mel.stages.tuning import Tuning


class Chroma(Stage, kind="chroma"):
    """`librosa.feature.chroma_stft`, from C up."""

    bands: int = Field(default=12, ge=1, le=192, description="In an octave.")
    tuning: float | None = Field(
        default=0.0,
        ge=-1,
        le=1,
        description="From A at 440 Hz, in bands. With null it is the clip's own `tuning`, which needs the whole clip.",
    )
    norm: Literal["max", "l1", "l2"] | None = Field(default="max", description="Of each frame, as in `per_frame`.")

    takes = ("bins",)
    is_costly = True
    examples = [{}, {"tuning": None}, {"bands": 24, "tuning": 0.2, "norm": None}]

    def build(self, x: Signal) -> Signal:
        self.checked_frequencies(x)
        rate, n_fft, tuning = x.notes["sample_rate"], x.notes["n_fft"], self.tuning
        if tuning is None:
            classes = self._with_estimated_tuning(x).noting(has_jumps=True)
        else:
            classes = x.matmul(lambda: chroma.chroma_bank(rate, n_fft, self.bands, tuning), self.bands)
        classes = classes.described(content="bands", band_name="pitch classes", frequencies=None)
        return PerFrame(norm=self.norm).build(classes) if self.norm else classes.like_all_bands_of(x)

    def _with_estimated_tuning(self, x: Signal) -> Signal:
        """Works the bank out in the graph, once for the clip, since a bank for every tuning would take megabytes."""
        bands, half = self.bands, round(self.bands / 2)
        pitches, widths = chroma.bin_pitches(x.notes["sample_rate"], x.notes["n_fft"], bands)
        tuning = Tuning(bands_per_octave=bands).build(x).broadcast_bands(x.bands)
        within, bells = tuning.affine(-1, pitches % bands), []
        for number in np.roll(np.arange(bands), -3 * (bands // 12)).tolist():
            turns = within.affine(1 / bands, (half - number) / bands)
            distances = (turns - turns.apply("floor")).affine(bands, -half) / widths
            bells.append((distances.apply("square") * -2).clip(low=-40).apply("exp"))
        first, *others = (bell.apply("square") for bell in bells)
        octaves = (tuning.affine(-1, pitches) / bands - chroma.CENTRE_OCTAVE) / chroma.OCTAVE_WIDTH
        weighted = x * ((octaves.apply("square") * -0.5).apply("exp") / sum(others, first).apply("sqrt"))
        return Signal.beside(*((weighted * bell).band_sum() for bell in bells))

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        tuning = Tuning(bands_per_octave=self.bands).estimate(x, xp) if self.tuning is None else self.tuning
        classes = x @ chroma.chroma_bank(xp.notes["sample_rate"], xp.notes["n_fft"], self.bands, tuning)
        return PerFrame(norm=self.norm).compute_reference(classes, xp) if self.norm else classes
