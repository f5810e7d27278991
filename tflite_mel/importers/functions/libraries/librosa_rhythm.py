"""librosa's onset strength, tempogram and tempo."""

from typing import Any

import numpy as np

from tflite_mel.importers.functions import spectra
from tflite_mel.importers.functions.conditions import Unusable
from tflite_mel.importers.functions.hooks import Library
from tflite_mel.importers.functions.libraries.librosa import librosa
from tflite_mel.importers.functions.libraries.numpy_choices import looked_up
from tflite_mel.importers.functions.masked import places_along
from tflite_mel.importers.functions.traced import moved_axis

library = Library()
_MEL = ("n_mels", "fmin", "fmax", "win_length", "window", "htk", "pad_mode", "power", "norm")


@library.rule("librosa.onset", passes_on=_MEL)
def onset_strength_multi(
    y: Any, sr: float, S: Any, n_fft: int, hop_length: int, lag: int, center: bool, aggregate: Any, **mel: Any
) -> Any:
    """Returns how much the bands rise in each frame, as [..., 1, frames]."""
    if S is None:
        options = {"fmax": sr / 2, **mel, "n_fft": n_fft, "hop_length": hop_length}
        S = librosa().power_to_db(librosa().feature.melspectrogram(y=y, sr=sr, **options))
    rises = np.maximum(spectra.shifted(S, -1, -lag, 0) - spectra.shifted(S, -1, 0, -lag), 0)
    strength = rises if aggregate is False else np.expand_dims((aggregate or np.mean)(rises, axis=-2), -2)
    delay = n_fft // (2 * hop_length) * center
    return spectra.shifted(strength, -1, lag + delay, -delay)


@library.rule("librosa")
def autocorrelate(y: Any, max_size: int | None, axis: int) -> Any:
    """Returns the first lags of each row's autocorrelation."""
    rows = moved_axis(y, axis, -1)
    length = rows.cells.shape[-1]
    size = 1 << (2 * length - 1).bit_length()
    return np.moveaxis(
        np.fft.irfft(abs(np.fft.rfft(rows, size)) ** 2, size)[..., : min(max_size or length, length)], -1, axis
    )


@library.rule("librosa.feature")
def tempogram(y: Any, sr: float, onset_envelope: Any, hop_length: int, win_length: int, window: Any, norm: Any) -> Any:
    """Returns the autocorrelation of the onsets around each frame, as [lags, frames]."""
    onsets = (
        librosa().onset.onset_strength(y=y, sr=sr, hop_length=hop_length) if onset_envelope is None else onset_envelope
    )
    half = win_length // 2
    # Past each end, the edge's value falls to zero in a straight line.
    padded = spectra.shifted(onsets, -1, half, half, "edge")
    places = places_along(padded, padded.ndim - 1)
    ramped = padded * np.minimum(np.minimum(places, places.max() - places) / half, 1)
    frames = spectra.framed(ramped, length=win_length, hop=1, padding=(0, win_length % 2 - 1))
    lags = autocorrelate(frames * librosa().filters.get_window(window, win_length), None, -1)
    return librosa().util.normalize(lags.swapaxes(-1, -2), norm=norm, axis=-2)


@library.rule("librosa.feature")
def tempo(
    y: Any,
    sr: float,
    onset_envelope: Any,
    hop_length: int,
    start_bpm: float,
    std_bpm: float,
    ac_size: float,
    max_tempo: Any,
) -> Any:
    """Returns the tempo whose lag has the most support, given how likely that tempo is."""
    lags = librosa().time_to_frames(ac_size, sr=sr, hop_length=hop_length).item()
    support = tempogram(y, sr, onset_envelope, hop_length, lags, "hann", np.inf).mean(-1)
    tempi = librosa().tempo_frequencies(lags, hop_length=hop_length, sr=sr)
    first = max(1, int(np.argmax(tempi < (max_tempo or np.inf))))
    prior = -0.5 * (np.log2(tempi[first:] / start_bpm) / std_bpm) ** 2
    return looked_up(
        tempi[first:], np.argmax(np.log1p(1e6 * np.maximum(support[..., first:], 0)) + prior, -1, keepdims=True)
    )


@library.rule("librosa.beat")
def beat_track(
    y: Any, sr: float, onset_envelope: Any, hop_length: int, start_bpm: float, tightness: Any, trim: Any, units: Any
) -> tuple[Any, Unusable]:
    """Returns the tempo. The beats cannot be used, since their number depends on the audio."""
    if onset_envelope is None:
        onset_envelope = librosa().onset.onset_strength(y=y, sr=sr, hop_length=hop_length, aggregate=np.median)
    bpm = librosa().feature.tempo(onset_envelope=onset_envelope, sr=sr, hop_length=hop_length, start_bpm=start_bpm)
    beats = Unusable("No stage tracks beats, since their number depends on the audio.", "Use the tempo alone.")
    return bpm * np.any(onset_envelope), beats
