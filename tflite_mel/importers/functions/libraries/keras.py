"""Keras's `pad_sequences`, with which people pad each band's frames."""

from typing import Any

import numpy as np

from tflite_mel.importers.functions.hooks import Library
from tflite_mel.importers.functions.traced import as_traced

library = Library()


@library.rule("keras", "utils.pad_sequences")
def _pad_sequences(sequences: Any, maxlen: int | None, dtype: Any, padding: str, truncating: str, value: float) -> Any:
    x = as_traced(sequences)
    length = maxlen or x.shape[1]
    x = x[:, :length] if truncating == "post" else x[:, -length:]
    missing = length - x.shape[1]
    widths = [(0, 0), (0, missing) if padding == "post" else (missing, 0), *[(0, 0)] * (x.ndim - 2)]
    return np.pad(x, widths, constant_values=value).astype(dtype)
