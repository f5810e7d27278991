"""Any matrix."""

from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_BANDS, Stage


class Matrix(Stage, kind="matrix"):
    """Each frame times a matrix of your own, such as a filterbank or a PCA."""

    values: tuple[Annotated[tuple[float, ...], Field(min_length=1, max_length=MAX_BANDS)], ...] = Field(
        min_length=1, description="A row for each band that comes in, with a weight for each that goes out."
    )

    examples = [{"values": [[(row * column) % 5 - 1.5 for column in range(1, 7)] for row in range(24)]}]

    @model_validator(mode="after")
    def _check(self) -> "Matrix":
        if len(set(map(len, self.values))) > 1:
            raise ValueError("all rows of 'values' must have the same length")
        return self

    def build(self, x: Signal) -> Signal:
        weights = np.array(self.values)
        if len(weights) != x.bands:
            hint = "Transpose it." if weights.shape[1] == x.bands else "Give a row for each."
            raise MelError(f"{x.origin.key}.values has {len(weights)} rows, but there are {x.bands} bands. {hint}")
        product = x.for_a_matrix().matmul(lambda: weights, weights.shape[1])
        product = product.described(content="bands", frequencies=None)
        is_filterbank = x.scale and not x.scale.is_logarithmic and weights.min() >= 0
        return product.like_all_bands_of(x) if is_filterbank else product

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return x @ np.array(self.values)
