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
    norm: Literal["ortho", "htk", "none", "sum"] = Field(
        default="ortho",
        description="`htk` is tf.signal's scaling, and `none` is SciPy's default. `sum` is the bare sum of the bands "
        "times their cosines, which is half of `none`.",
    )
    lifter: NonNegativeFloat = Field(default=0.0, description="The length of the sine lifter, or 0 for none.")
    lifter_start: int = Field(default=1, ge=0, le=1, description="It counts from 1 in librosa, and from 0 in Kaldi.")
    c0: Literal["first", "last", "dropped"] = Field(
        default="first",
        description="Where the coefficient of the bands' mean goes. HTK puts it `last`. If it is `dropped`, "
        "`coefficients` counts from the next.",
    )

    examples = [
        {"coefficients": 13},
        {"coefficients": 5, "norm": "htk", "lifter": 22, "lifter_start": 0},
        {"coefficients": 6, "norm": "sum", "c0": "last"},
    ]

    def weights(self, bands: int) -> np.ndarray:
        """Returns what each coefficient of the plain DCT is multiplied by, in the order of the result."""
        count = self.coefficients + 1
        weights = dct.dct_scaling(bands, count, self.norm) * dct.lifter_weights(count, self.lifter, self.lifter_start)
        return weights[dct.kept_coefficients(self.coefficients, self.c0)]

    def build(self, x: Signal) -> Signal:
        if self.coefficients > x.bands:
            raise MelError(f"mfcc.coefficients is {self.coefficients}, but there are only {x.bands} bands. Lower it.")
        if self.coefficients == x.bands and self.c0 == "dropped":
            raise MelError(
                f"With c0 dropped, {x.bands} bands leave {x.bands - 1} coefficients. Lower mfcc.coefficients."
            )
        cepstra = x.matmul(
            lambda: dct.dct_matrix(x.bands, self.coefficients, self.c0) * self.weights(x.bands), self.coefficients
        )
        return cepstra.described(content="bands", band_name="coefficients", frequencies=None)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        start = int(self.c0 == "dropped")
        cepstra = xp.dct(x)[:, start : start + self.coefficients]
        if self.c0 == "last":
            cepstra = xp.concat([cepstra[:, 1:], cepstra[:, :1]], 1)
        return cepstra * self.weights(x.shape[1])
