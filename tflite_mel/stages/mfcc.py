"""Cepstral coefficients."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from tflite_mel.errors import MelError
from tflite_mel.filters import dct
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import BandCount, Stage


class Mfcc(Stage, kind="mfcc"):
    """A DCT-II of each frame's bands."""

    coefficients: BandCount = Field(description="How many are kept, from the first.")
    norm: Literal["ortho", "htk", "none"] = Field(
        default="ortho", description="`htk` is tf.signal's scaling, and `none` is SciPy's default."
    )
    lifter: NonNegativeFloat = Field(default=0.0, description="The length of the sine lifter, or 0 for none.")
    lifter_start: int = Field(default=1, ge=0, le=1, description="It counts from 1 in librosa, and from 0 in Kaldi.")

    examples = [{"coefficients": 13}, {"coefficients": 5, "norm": "htk", "lifter": 22, "lifter_start": 0}]

    def weights(self, bands: int) -> np.ndarray:
        """Returns what each coefficient of the plain DCT is multiplied by."""
        scaling = dct.dct_scaling(bands, self.coefficients, self.norm)
        return scaling * dct.lifter_weights(self.coefficients, self.lifter, self.lifter_start)

    def build(self, x: Signal) -> Signal:
        if self.coefficients > x.bands:
            raise MelError(f"mfcc.coefficients is {self.coefficients}, but there are only {x.bands} bands. Lower it.")
        cepstra = x.matmul(
            lambda: dct.dct_matrix(x.bands, self.coefficients) * self.weights(x.bands), self.coefficients
        )
        return cepstra.described(content="bands", band_name="coefficients", frequencies=None)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.dct(x)[:, : self.coefficients] * self.weights(x.shape[1])
