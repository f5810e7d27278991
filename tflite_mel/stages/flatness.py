"""The spectral flatness."""

import numpy as np
from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import PositiveFloat32, Stage


class Flatness(Stage, kind="flatness"):
    """The geometric mean of each frame over its plain mean: 1 for a flat spectrum. librosa's is of the power."""

    floor: PositiveFloat32 = Field(default=1e-10, description="The least value.")

    takes = ("bins",)
    examples = [{}]

    def build(self, x: Signal) -> Signal:
        self.check_linear(x)
        floored = x.clip(low=self.floor)
        # Over its mean first, a frame's logs are small, and so is their rounding.
        logs = (floored / floored.band_sum(1 / x.bands)).log(floor=1e-37)
        return logs.band_sum(1 / x.bands).apply("exp").described(content="bands", unit="flatness")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        floored = np.maximum(np.asarray(x), self.floor)
        return xp.array(np.exp(np.log(floored).mean(1, keepdims=True)) / floored.mean(1, keepdims=True))
