"""Another value in the place of zero."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, PositiveFloat32, Stage

#: A float32 that is smaller counts as zero. As a power of two, it divides exactly.
_LEAST = 2.0**-120
#: The key by which a logarithm does the same to its input.
ZeroKey = Annotated[
    PositiveFloat32 | None,
    Field(description="What stands for a value of exactly zero, as in python_speech_features. Smaller values stay."),
]


def without_zeros(x: Signal, value: float | None) -> Signal:
    """Returns `where(x == 0, value, x)`, in ops that every runtime has. With no value it returns `x`."""
    if not value:
        return x
    is_zero = x.apply("abs").clip(high=_LEAST).affine(-1 / _LEAST, 1).apply("floor")
    return (x + is_zero * value).like(x)


class Nonzero(Stage, kind="nonzero"):
    """Replaces exact zeros, as `np.where(x == 0, value, x)` does. Unlike `clip`, it keeps small values."""

    value: PositiveFloat32 = Field(description="What takes their place.")

    takes = ANY_VALUES
    examples = [{"value": 1e-12}, {"value": 0.5}]

    def build(self, x: Signal) -> Signal:
        return without_zeros(x, self.value)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(np.where(np.asarray(x) == 0, self.value, x))
