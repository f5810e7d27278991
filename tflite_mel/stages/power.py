"""Any power."""

import math

from pydantic import Field

from tflite_mel.ir.scale import Scale
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class Power(Stage, kind="power"):
    """`x ** exponent`. Unless the exponent is whole, a negative value counts as zero, and a log is refused."""

    exponent: float = Field(gt=0, le=8, description="Such as 0.3, or 2.")

    takes = ANY_VALUES
    examples = [{"exponent": 2}, {"exponent": 0.3}, {"exponent": 0.5}]

    def build(self, x: Signal) -> Signal:
        if self.exponent == 1:
            return x
        if self.exponent != int(self.exponent) and x.scale and x.scale.is_logarithmic:
            # Most of a log is negative, and would come to zero without a word.
            self.check_linear(x)
        if self.exponent == 0.5:
            result = x.clip(low=0).apply("sqrt")
        elif self.exponent == int(self.exponent):
            result = math.prod([x] * (int(self.exponent) - 2), start=x.apply("square"))
        else:
            # TFLite Micro has no POW. A small exponent would lift the log's floor into sight, so zero is kept apart.
            result = (x.log(floor=1e-37) * self.exponent).apply("exp") * (x * -1).is_negative()
        # A sample stands for a magnitude, but for its sign.
        scale = Scale(1) if x.content in ("samples", "frames") and self.exponent == 2 else x.scale
        if scale and not scale.is_logarithmic and scale.power * self.exponent in (1, 2):
            power = int(scale.power * self.exponent)
            unit = "power" if power == 2 else "magnitude"
            return result.described(scale=Scale(power, factor=scale.factor**self.exponent), unit=unit)
        return result

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return (x if self.exponent == int(self.exponent) else xp.maximum(x, 0.0)) ** self.exponent
