"""Normalising by the clip's own statistics."""

from pydantic import Field, NonNegativeFloat

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import PositiveFloat32, Stage


class PerClip(Stage, kind="per_clip"):
    """`(x - mean) / (deviation + epsilon)`, with the clip's own mean and deviation."""

    per_band: bool = Field(default=True, description="False takes one mean and deviation for all the bands.")
    divide: bool = Field(default=True, description="False only subtracts the mean.")
    ddof: int = Field(default=0, ge=0, le=1, description="1 divides the variance by one less than the count.")
    epsilon: PositiveFloat32 = Field(default=1e-5, description="Keeps a steady band from being divided by zero.")
    variance_epsilon: NonNegativeFloat = Field(default=0.0, description="Added to the variance, inside the root.")

    magnifies_rounding = True
    examples = [
        {"ddof": 1, "epsilon": 0.01},
        {"per_band": False, "ddof": 1, "variance_epsilon": 0.1},
        {"divide": False},
    ]

    def build(self, x: Signal) -> Signal:
        over_bands = not self.per_band
        # A steady band must come to exactly zero, or the division by epsilon would blow its rounding error up.
        first = x.then(ops.PadOrTrim(1))
        x = x - (first.take_bands(0, 1) if over_bands else first)
        x = x - x.mean(over_bands=over_bands)
        if self.divide:
            variance = x.apply("square").mean(over_bands=over_bands)
            if self.ddof:
                count = x.then(ops.Count(least=1 + self.ddof)) * (x.bands if over_bands else 1)
                variance = variance * (count / (count - self.ddof))
            x = x / ((variance + self.variance_epsilon).smooth_sqrt() + self.epsilon)
        return x.described(unit="normalised value")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        axis, count = (0, len(x)) if self.per_band else (None, len(x) * x.shape[1])
        # As in `build`, so that a steady band gives exactly zero here too.
        centred = x - (x[:1] if self.per_band else x[0, 0])
        centred = centred - xp.mean(centred, axis)
        if not self.divide:
            xp.note_subtraction(x)
            return centred
        deviation = (xp.mean(centred**2, axis) * count / (count - self.ddof)) ** 0.5
        xp.note_division(x, deviation, self.epsilon + self.variance_epsilon**0.5)
        return centred / ((deviation**2 + self.variance_epsilon) ** 0.5 + self.epsilon)
