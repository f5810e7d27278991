"""SciPy's resampling by a filter."""

import math
from typing import Any

import numpy as np

from tflite_mel.importers.functions import linear_filters, rates, spectra
from tflite_mel.importers.functions.hooks import Library, only
from tflite_mel.importers.functions.libraries import scipy_filters
from tflite_mel.importers.functions.libraries.scipy_filters import signal
from tflite_mel.importers.functions.linear_filters import coefficients
from tflite_mel.importers.functions.traced import Traced, as_traced

library = Library()
_LEVELS: dict[str, Any] = {"mean": np.mean, "minimum": np.min, "maximum": np.max}


@library.rule("scipy.signal")
def resample_poly(x: Any, up: int, down: int, axis: int, window: Any, padtype: str, cval: float | None) -> Any:
    """Traces a polyphase filter. Across the bands, it is a matrix."""
    only("padtype", padtype, "constant", *_LEVELS)
    only("cval", cval, None, 0)
    x, longer = as_traced(x), max(up, down) // math.gcd(int(up), int(down))
    if longer == 1:
        return x.copy()
    if padtype in _LEVELS:
        level = _LEVELS[padtype](x, axis, keepdims=True)
        return resample_poly(x - level, up, down, axis, window, "constant", None) + level
    if not linear_filters.is_time(x, axis):
        return spectra.times_matrix(x, axis, signal().resample_poly(np.eye(x.cells.shape[axis]), up, down, 1, window))
    if isinstance(window, list | np.ndarray):
        taps: np.ndarray | None = coefficients(window)
    else:
        taps = None if window == ("kaiser", 5.0) else signal().firwin(20 * longer + 1, 1 / longer, window=window)
    return rates.resampled(x, axis, up, down, method="polyphase", taps=taps)


@library.rule("scipy.signal")
def decimate(x: Any, q: int, n: int | None, ftype: Any, axis: int, zero_phase: bool) -> Traced:
    """Traces a low-pass filter, of which one result in `q` is kept. SciPy rounds the filter to the audio's type."""
    only("ftype", ftype, "iir", "fir")
    x = as_traced(x)
    kind = np.result_type(x.dtype, np.float32) if x.dtype.kind == "f" else np.float64
    if ftype == "iir":
        sos = signal().cheby1(8 if n is None else n, 0.05, 0.8 / q, output="sos").astype(kind)
        smooth = (scipy_filters.sosfiltfilt if zero_phase else scipy_filters.sosfilt)(sos, x, axis)
    else:
        taps = signal().firwin((20 * q if n is None else n) + 1, 1 / q, window="hamming").astype(kind)
        if zero_phase and linear_filters.is_samples(x, axis):
            return resample_poly(x, 1, q, axis, taps, "constant", None)
        ahead = (len(taps) - 1) // 2 if zero_phase else 0
        smooth = linear_filters.convolved(x, axis, coefficients(taps), len(taps) - 1 - ahead, ahead)
    return smooth[(slice(None),) * (axis % x.ndim) + (slice(None, None, q),)].astype(kind)
