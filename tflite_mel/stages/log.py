"""The logarithm."""

import math
from typing import Annotated

from pydantic import Field, model_validator

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage
from tflite_mel.stages.nonzero import Nonzero, ZeroKey, without_zeros

#: The least normal float32, which C code often puts in place of 0.
FLT_MIN = 2.0**-126


class Log(Stage, kind="log"):
    """`log(max(x + offset, floor))`. It needs an offset or a floor, since the log of silence is minus infinity."""

    offset: float = Field(default=0.0, ge=0, le=1e37, description="Added to each value.")
    floor: Annotated[float, Field(ge=FLT_MIN, le=1e37)] | None = Field(default=None, description="The least value.")
    base: Annotated[float, Field(gt=1)] | None = Field(default=None, description="By default, e.")
    zero: ZeroKey = None

    takes = ("bins", "bands")
    examples = [{"offset": 1e-3}, {"floor": 1e-7, "base": 10}, {"zero": 1e-6, "floor": 1e-30}]

    @model_validator(mode="after")
    def _check(self) -> "Log":
        if self.offset < 1e-37 and self.floor is None:
            raise ValueError("the log of silence is minus infinity. Give an 'offset' or a 'floor', such as 1e-6")
        return self

    def build(self, x: Signal) -> Signal:
        if not self.floor:
            self.check_linear(x)
        factor = 1 / math.log(self.base) if self.base else 1.0
        logs = without_zeros(x, self.zero).log(offset=self.offset, floor=self.floor) * factor
        return logs.described(scale=x.scale and x.scale.after_log(factor), unit=f"log {x.unit}")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        xp.notes["log_unit"] = 1 / abs(math.log(self.base or math.e))
        x = Nonzero(value=self.zero).compute_reference(x, xp) if self.zero else x
        return xp.log(xp.maximum(x + self.offset, self.floor or 0.0)) / math.log(self.base or math.e)
