"""transformers.audio_utils. Its windows, filterbanks and decibels are traced through."""

import sys
from typing import Any

import numpy as np

from tflite_mel.importers.functions import spectra
from tflite_mel.importers.functions.hooks import Library
from tflite_mel.importers.functions.refusals import Randomness

library = Library()
_AUDIO_UTILS = "transformers.audio_utils"
_FRAMES = ("frame_length", "hop_length", "center", "pad_mode", "remove_dc_offset", "preemphasis")
_LOGS = ("log_mel", "reference", "min_value", "db_range")


@library.rule(_AUDIO_UTILS, passes_on=(*_FRAMES, *_LOGS))
def spectrogram(
    waveform: Any,
    window: Any,
    fft_length: Any,
    power: Any,
    dither: float,
    mel_filters: Any,
    mel_floor: float,
    **given: Any,
) -> Any:
    """Returns the spectrum as [bands, frames]."""
    if dither:
        raise Randomness
    length = given["frame_length"]
    padded = np.pad(waveform, length // 2, given["pad_mode"]) if given["center"] else waveform
    keys: dict[str, Any] = {"remove_mean": bool(given["remove_dc_offset"]), "preemphasis": given["preemphasis"] or 0.0}
    frames = spectra.framed(padded, length=length, hop=given["hop_length"], **keys)
    result = spectra.rfft(frames * window, fft_length or length).T
    if power is None:
        return result
    result = abs(result) ** power
    result = result if mel_filters is None else np.maximum(mel_floor, mel_filters.T @ result)
    if given["log_mel"] == "dB":
        to_decibels = getattr(sys.modules[_AUDIO_UTILS], "amplitude_to_db" if power == 1 else "power_to_db")
        return to_decibels(result, given["reference"], given["min_value"], given["db_range"])
    return getattr(np, given["log_mel"])(result) if given["log_mel"] else result
