"""Stages from the arguments of tf.signal."""

import sys
from typing import Any

from tflite_mel.errors import MelError
from tflite_mel.importers.arguments import Fields, choose, custom_window, fields_of, only
from tflite_mel.ir.framing import enclosing_power_of_two

_WINDOWS = {"hann_window": "hann", "hamming_window": "hamming", None: "rectangular"}


def from_tf_signal(
    *,
    frame_length: int,
    frame_step: int,
    fft_length: int | None = None,
    window_fn: Any = "hann_window",
    pad_end: bool = False,
    num_mel_bins: int = 20,
    num_spectrogram_bins: int | None = None,
    sample_rate: int = 8000,
    lower_edge_hertz: float = 125.0,
    upper_edge_hertz: float = 3800.0,
    power: float = 1.0,
    dtype: Any = "float32",
    name: str | None = None,
) -> Fields:
    """Returns `abs(tf.signal.stft(...)) ** power @ tf.signal.linear_to_mel_weight_matrix(...)`.

    It takes the arguments of both. `window_fn` is a function, such as `tf.signal.hamming_window`, that
    function's name, or None.
    """
    only("power", power, 1, 2)
    only("dtype", getattr(dtype, "name", getattr(dtype, "__name__", dtype)), "float32", "float64")
    if upper_edge_hertz > sample_rate / 2:
        raise MelError(
            f"upper_edge_hertz={upper_edge_hertz:g} is above the Nyquist frequency of sample_rate={sample_rate}, "
            "which tf.signal refuses too."
        )
    n_fft = enclosing_power_of_two(frame_length) if fft_length is None else fft_length
    only("num_spectrogram_bins", num_spectrogram_bins, None, n_fft // 2 + 1)
    return fields_of(
        sample_rate,
        frames={"length": frame_length, "hop": frame_step, "padding": "end" if pad_end else "none"},
        window=_window(window_fn, frame_length),
        fourier={"n_fft": n_fft, "power": power},
        mel={
            "bands": num_mel_bins,
            "fmin": lower_edge_hertz,
            "fmax": upper_edge_hertz,
            "scale": "htk",
            "triangles": "mel",
            "norm": "peak",
            # tf.signal takes the last bin for the Nyquist frequency, which an odd FFT does not reach.
            "last_bin_hz": sample_rate / 2 if n_fft % 2 else None,
        },
    )


def _window(function: Any, length: int) -> Fields:
    if callable(function):
        is_builtin = getattr(function, "__module__", "").startswith("tensorflow.") and function.__name__ in _WINDOWS
        if not is_builtin:
            # A function that needs TensorFlow's own dtype has imported it already.
            return custom_window(function(length, dtype=getattr(sys.modules.get("tensorflow"), "float64", "float64")))
        function = function.__name__
    # tf.signal's "periodic" windows are symmetric at odd lengths.
    return {"kind": choose("window_fn", function, _WINDOWS), "periodic": length % 2 == 0}
