"""librosa's YIN and its zero crossings."""

import math
from typing import Any

import numpy as np

from tflite_mel.importers.functions import spectra
from tflite_mel.importers.functions.hooks import Library
from tflite_mel.importers.functions.libraries.librosa_rhythm import autocorrelate

library = Library()


@library.rule("librosa")
def yin(
    y: Any,
    fmin: float,
    fmax: float,
    sr: float,
    frame_length: int,
    hop_length: Any,
    trough_threshold: float,
    center: bool,
    pad_mode: Any,
) -> Any:
    """Returns each frame's pitch, from the first deep trough in its difference from itself."""
    frames: Any = spectra.centred_frames(
        y, frame_length, hop_length or frame_length // 4, center=center, pad_mode=pad_mode
    )
    shortest, longest = math.floor(sr / fmax), min(math.ceil(sr / fmin), frame_length - 1)
    products = autocorrelate(frames, longest + 1, -1)
    # librosa leaves the energy out at the first lag.
    energies = np.cumsum(frames[..., :longest] ** 2, -1) * (np.arange(longest) > 0)
    differences = 2 * (products[..., :1] - products[..., 1:]) - energies
    relative = (differences / (np.cumsum(differences, -1) / np.arange(1, longest + 1)))[..., shortest - 1 :]
    before, own, after = relative[..., :-2], relative[..., 1:-1], relative[..., 2:]
    ends = relative[..., :1] < relative[..., 1:2], relative[..., -1:] < relative[..., -2:-1]
    is_deep = np.concatenate([ends[0], (own < before) & (own <= after), ends[1]], -1) & (relative < trough_threshold)
    lag = np.where(
        is_deep.any(-1, keepdims=True), is_deep.argmax(-1, keepdims=True), relative.argmin(-1, keepdims=True)
    )
    bend, slope = after + before - 2 * own, (after - before) / 2
    shifts = np.pad(np.where(abs(slope) < abs(bend), -slope / bend, 0), [*[(0, 0)] * (own.ndim - 1), (1, 1)])
    return sr / (shortest + lag + np.take_along_axis(shifts, lag, -1))[..., 0]


@library.rule("librosa")
def zero_crossings(y: Any, threshold: float, pad: bool, axis: int) -> Any:
    """Returns a mask of the samples whose sign is not that of the one before. Zero counts as positive."""
    is_negative = (y < -threshold) * 1.0
    changes = abs(spectra.shifted(is_negative, axis, -1, 0) - spectra.shifted(is_negative, axis, 0, -1))
    crossings = spectra.shifted(changes - pad, axis, 1, 0) + pad
    return crossings.holding(crossings.cells, bool)
