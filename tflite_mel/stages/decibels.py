"""Decibels."""

import math
from typing import Literal

from pydantic import Field, PositiveFloat, model_validator

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import PositiveFloat32, Stage
from tflite_mel.stages.nonzero import Nonzero, ZeroKey, without_zeros


class Decibels(Stage, kind="db"):
    """`multiplier * log10(max(x, floor) / reference)`. A maximum is always each clip's own, never a batch's."""

    multiplier: PositiveFloat = Field(default=10.0, description="10 for a power, and 20 for a magnitude.")
    floor: PositiveFloat32 = Field(default=1e-10, description="The least value. It applies to the reference too.")
    reference: PositiveFloat32 | Literal["max"] = Field(
        default=1.0, description="The value that is 0 dB, or `max` for the clip's strongest."
    )
    top_db: PositiveFloat | None = Field(default=None, description="Raise all to this far under the clip's strongest.")
    unit_range: tuple[float, float] | None = Field(
        default=None, description="`[low, high]`: map these dB to 0 and 1, and clip the rest."
    )
    zero: ZeroKey = None

    takes = ("bins", "bands")
    examples = [
        {"reference": 2.0},
        {"top_db": 60},
        {"reference": "max", "top_db": 70},
        {"multiplier": 20, "floor": 1e-5, "unit_range": [-90, 20]},
    ]

    @model_validator(mode="after")
    def _check(self) -> "Decibels":
        if self.unit_range and self.unit_range[0] >= self.unit_range[1]:
            raise ValueError("'unit_range' must be [lowest dB, highest dB]")
        return self

    def build(self, x: Signal) -> Signal:
        factor, logs = self.multiplier / math.log(10), without_zeros(x, self.zero).log(floor=self.floor)
        if self.reference == "max":
            decibels = logs * factor
            decibels = decibels - decibels.for_key("reference").max(over_bands=True)
            decibels = decibels.clip(low=-self.top_db) if self.top_db else decibels
        else:
            decibels = logs.affine(factor, -factor * math.log(max(self.reference, self.floor)))
            if self.top_db:
                decibels = decibels.maximum(decibels.for_key("top_db").max(over_bands=True) - self.top_db)
        if self.unit_range:
            low, high = self.unit_range
            decibels, factor = decibels.affine(1 / (high - low), -low / (high - low)).clip(0, 1), factor / (high - low)
        unit = "scaled dB" if self.unit_range else "dB"
        return decibels.described(scale=x.scale and x.scale.after_log(factor), unit=unit)

    def _reference_level(self, x: Array, xp: Arrays) -> float:
        return max(float(xp.max(x)) if self.reference == "max" else self.reference, self.floor)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        xp.notes["log_unit"] = 0 if self.unit_range else self.multiplier / math.log(10)
        x = Nonzero(value=self.zero).compute_reference(x, xp) if self.zero else x
        x = self.multiplier * xp.log(xp.maximum(x, self.floor) / self._reference_level(x, xp)) / math.log(10)
        if self.top_db:
            x = xp.maximum(x, xp.max(x) - self.top_db)
        if self.unit_range:
            low, high = self.unit_range
            x = xp.clip((x - low) / (high - low), 0, 1)
        return x
