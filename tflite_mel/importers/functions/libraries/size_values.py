"""A size as a value that the model works out, where the user's code computes with the clip's length."""

import math
from typing import Any

import numpy as np

from tflite_mel.importers.functions import extents, sizes, statistics
from tflite_mel.importers.functions.cells import cells_at, constant_cells
from tflite_mel.importers.functions.trace import Term
from tflite_mel.importers.functions.traced import Traced

#: The functions of a size's formula that take only ordinary numbers.
_ON_ARRAYS: dict[Any, Any] = {
    float: lambda x: x.astype(np.float64),
    int: lambda x: x.astype(np.int64),
    **{getattr(math, name): getattr(np, name) for name in ("sqrt", "log", "log2", "log10")},
}


def as_an_array(size: sizes.Size) -> Traced:
    """Returns the size as one traced value."""
    dtype = np.asarray(size.value).dtype
    if not extents.counts_in_the_model():
        return Traced(constant_cells(size), dtype)
    function, *operands = size.formula
    return Traced((_ON_ARRAYS.get(function, function)(*map(_value_of, operands)) + size.shift).cells, dtype)


def _value_of(operand: Any) -> Any:
    if isinstance(operand, Term):
        return Traced(cells_at(statistics.count_of(operand), 0, 0), np.int64)
    return as_an_array(operand) if type(operand) is sizes.Size else operand


sizes.ON_SIZES["as an array"] = as_an_array
