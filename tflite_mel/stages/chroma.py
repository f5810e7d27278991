"""The strength of each pitch class."""

from typing import Literal

from pydantic import Field

from tflite_mel.filters import chroma
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage
from tflite_mel.stages.per_frame import PerFrame


class Chroma(Stage, kind="chroma"):
    """`librosa.feature.chroma_stft`, from C up. The tuning must be given, since no fixed graph can estimate it."""

    bands: int = Field(default=12, ge=1, le=192, description="In an octave.")
    tuning: float = Field(default=0.0, ge=-1, le=1, description="From A at 440 Hz, in bands.")
    norm: Literal["max", "l1", "l2"] | None = Field(default="max", description="Of each frame, as in `per_frame`.")

    takes = ("bins",)
    examples = [{}, {"bands": 24, "tuning": 0.2, "norm": None}]

    def build(self, x: Signal) -> Signal:
        self.checked_frequencies(x)
        rate, n_fft = x.notes["sample_rate"], x.notes["n_fft"]
        classes = x.matmul(lambda: chroma.chroma_bank(rate, n_fft, self.bands, self.tuning), self.bands)
        classes = classes.described(content="bands", band_name="pitch classes", frequencies=None)
        return PerFrame(norm=self.norm).build(classes) if self.norm else classes.like_all_bands_of(x)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        classes = x @ chroma.chroma_bank(xp.notes["sample_rate"], xp.notes["n_fft"], self.bands, self.tuning)
        return PerFrame(norm=self.norm).compute_reference(classes, xp) if self.norm else classes
