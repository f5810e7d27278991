"""Stages from the arguments of librosa 0.10 to 1.1."""

import math
from typing import Any

import numpy as np

from tflite_mel.errors import MelError, suggest
from tflite_mel.importers.arguments import Fields, choose, custom_window, fields_of, only

_PAD_MODES = {"constant": "zeros", "reflect": "reflect", "symmetric": "symmetric", "edge": "edge"}
MEL_NORMS = {"slaney": "area", None: "peak", 1: "sum"}
_WINDOWS = {
    **{name: name for name in ("hann", "hamming", "blackman", "nuttall", "flattop", "bartlett", "cosine")},
    **{name: name for name in ("kaiser", "gaussian", "tukey")},
    **dict.fromkeys(("boxcar", "ones", "rect", "rectangular"), "rectangular"),
    "blackmanharris": "blackman_harris",
}


def from_librosa(
    *,
    sr: int = 22050,
    n_fft: int = 2048,
    hop_length: int | None = 512,
    win_length: int | None = None,
    window: Any = "hann",
    center: bool = True,
    pad_mode: str = "constant",
    power: float = 2.0,
    n_mels: int | None = 128,
    fmin: float = 0.0,
    fmax: float | None = None,
    htk: bool = False,
    norm: str | float | None = "slaney",
    mel_norm: str | float | None = "slaney",
    dtype: Any = np.float32,
    y: None = None,
    S: None = None,
    out: None = None,
) -> Fields:
    """Returns the linear mel spectrogram of `librosa.feature.melspectrogram`, from its own arguments.

    With `n_mels=None` it is the plain spectrogram, `abs(librosa.stft(...)) ** power`. The default hop of `stft` is not
    512 but a quarter of the window: pass `hop_length=None` for that. `mel_norm` is `mfcc`'s name for `norm`.
    Before version 0.9, librosa's default was `pad_mode="reflect"`.
    """
    only("power", power, 1, 2)
    only("dtype", dtype, np.float32, np.float64, float, "float32", "float64", None, np.complex64, np.complex128)
    if mel_norm != "slaney":
        only("With mel_norm, norm", norm, "slaney", mel_norm)
        norm = mel_norm
    length = n_fft if win_length is None else win_length
    return fields_of(
        sr,
        frames={
            "length": length,
            "hop": length // 4 if hop_length is None else hop_length,
            "padding": "center" if center else "none",
            "pad_mode": choose("pad_mode", pad_mode, _PAD_MODES) if center else "zeros",
            "span": max(n_fft, length),
        },
        window=_window(window, length),
        fourier={"n_fft": n_fft, "power": power},
        mel=None
        if n_mels is None
        else {
            "bands": n_mels,
            "fmin": fmin,
            "fmax": fmax,
            "scale": "htk" if htk else "slaney",
            "norm": choose("norm", norm, MEL_NORMS),
        },
    )


def _window(window: Any, length: int) -> Fields:
    if callable(window):
        return custom_window(window(length))
    if isinstance(window, int | float):
        window = ("kaiser", window)
    name, *parameters = window if isinstance(window, tuple) and window else (window,)
    if not isinstance(name, str):
        return custom_window(window)
    if name not in _WINDOWS or len(parameters) > 1:
        raise MelError(
            f"window={window!r} is not built in. {suggest(name, _WINDOWS)} "
            "For any other, pass its values: window=scipy.signal.get_window(name, win_length)."
        )
    default = 0.5 if name == "tukey" else None
    return {"kind": _WINDOWS[name], "parameter": parameters[0] if parameters else default}


def decibels(*, ref: Any, amin: float | None, top_db: float | None, is_power: bool) -> Fields:
    """Returns the keys of the `db` stage for `power_to_db`'s or `amplitude_to_db`'s arguments."""
    if callable(ref):
        if ref not in (np.max, np.amax, max):
            raise MelError(f"ref={getattr(ref, '__name__', ref)} cannot be honoured. Use a number or np.max.")
        ref = "max"
    default_floor = 1e-10 if is_power else 1e-5
    return {
        "multiplier": 10 if is_power else 20,
        "floor": default_floor if amin is None else amin,
        "reference": ref,
        "top_db": top_db,
    }


def pcen_smoothing(frames: float) -> float:
    """Returns the smoother's coefficient for a time constant of so many frames."""
    if frames <= 0:
        raise MelError("time_constant must be above 0.")
    return (math.sqrt(1 + 4 * frames**2) - 1) / (2 * frames**2)
