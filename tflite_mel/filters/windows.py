"""Analysis windows."""

import numpy as np

_COSINE_SUMS = {
    "rectangular": (1.0,),
    "hann": (0.5, 0.5),
    "hamming": (0.54, 0.46),
    "blackman": (0.42, 0.5, 0.08),
    "blackman_harris": (0.35875, 0.48829, 0.14128, 0.01168),
    "nuttall": (0.3635819, 0.4891775, 0.1365995, 0.0106411),
    "flattop": (0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368),
}


def window(kind: str, length: int, *, periodic: bool = True, parameter: float = 0.0) -> np.ndarray:
    """Returns a window by its name in a Spec. `parameter` is that of a kaiser, gaussian or tukey window."""
    if length == 1:
        return np.ones(1)
    # A periodic window is the symmetric one of one sample more, without its last.
    return _symmetric(kind, length + periodic, parameter)[:length]


def _symmetric(kind: str, length: int, parameter: float) -> np.ndarray:
    position = np.linspace(-1, 1, length)
    if kind in _COSINE_SUMS:
        return np.cos(np.pi * np.outer(position, np.arange(len(_COSINE_SUMS[kind])))) @ _COSINE_SUMS[kind]
    if kind in ("sine", "povey"):
        return _symmetric("hann", length, 0) ** (0.5 if kind == "sine" else 0.85)
    if kind == "cosine":
        return np.sin(np.pi * (np.arange(length) + 0.5) / length)
    if kind == "bartlett":
        return 1 - abs(position)
    if kind == "kaiser":
        return np.kaiser(length, parameter)
    if kind == "gaussian":
        return np.exp(-0.5 * (position * (length - 1) / 2 / parameter) ** 2)
    assert kind == "tukey"
    into_taper = np.minimum((1 - abs(position)) / min(parameter, 1), 1) if parameter else np.ones(length)
    return 0.5 - 0.5 * np.cos(np.pi * into_taper)
