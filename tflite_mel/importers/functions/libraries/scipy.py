"""SciPy's spectrograms, transforms and WAV reader."""

import sys
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from tflite_mel.importers.functions import extents, loading, sizes, spectra
from tflite_mel.importers.functions.conditions import phase
from tflite_mel.importers.functions.hooks import Library, Rule, only
from tflite_mel.importers.functions.refusals import Unknown
from tflite_mel.importers.functions.trace import current
from tflite_mel.importers.functions.traced import Traced, as_traced, has_symbol

library = Library()
_BOUNDARIES: dict[str | None, Any] = {None: "constant", "zeros": "constant", "even": "reflect", "constant": "edge"}


@library.rule("scipy.io.wavfile", always=True)
def read(filename: Any, mmap: bool) -> Any:
    """As of a 16-bit file."""
    if not loading.is_the_clip(filename):
        return NotImplemented
    return current().sample_rate, loading.as_integers(loading.loaded(), "int16")


def _window(window: Any, length: int | None) -> np.ndarray:
    if isinstance(window, str | tuple):
        return sys.modules["scipy.signal"].get_window(window, int(length or 256))
    return spectra.constant(window)


def _spectrum(x: Any, axis: int, weights: np.ndarray, hop: int, nfft: Any, detrend: Any, **padding: Any) -> Traced:
    """[..., frames, bins]"""
    only("detrend", detrend, False, "constant")
    frames = spectra.framed(x, axis, length=len(weights), hop=hop, remove_mean=bool(detrend), **padding)
    return spectra.rfft((frames * weights).astype(np.result_type(frames.dtype, np.float32)), nfft)


def _results(spectrum: Any, axis: int, fs: float, nfft: int, first: float, hop: int) -> tuple[Any, Any, Any]:
    """The frequencies, the times, and the spectrum with its bins in the place of the samples."""
    times = (first + hop * np.arange(sizes.counted(extents.shape_of(spectrum.cells)[-2]))) / fs
    return np.fft.rfftfreq(nfft, 1 / fs), times, np.moveaxis(spectrum, -1, axis - (axis < 0))


def _scale(weights: np.ndarray, fs: float, *, is_density: bool) -> float:
    """Of a power."""
    return float(1 / (fs * np.sum(weights**2)) if is_density else 1 / np.sum(weights) ** 2)


@library.rule("scipy.signal")
def stft(
    x: Any,
    fs: float,
    window: Any,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Any,
    boundary: str | None,
    padded: bool,
    axis: int,
    scaling: str = "spectrum",
) -> tuple[Any, Any, Any]:
    """With `padded`, zeros fill the last frame."""
    only("boundary", boundary, *_BOUNDARIES)
    weights = _window(window, nperseg)
    length, mode = len(weights), _BOUNDARIES[boundary]
    hop, edge = length - int(length // 2 if noverlap is None else noverlap), length // 2 if boundary else 0
    if mode != "constant":
        x, edge = (
            np.moveaxis(np.pad(np.moveaxis(x, axis, -1), [(0, 0)] * (x.ndim - 1) + [(edge, edge)], mode), -1, axis),
            0,
        )
    edges = (edge, edge + (hop - 1) * padded)
    spectrum = _spectrum(x, axis, weights, hop, nfft, detrend, padding=edges if any(edges) else "none")
    spectrum = spectrum * _scale(weights, fs, is_density=scaling == "psd") ** 0.5
    return _results(spectrum, axis, fs, nfft or length, 0 if boundary else length / 2, hop)


@library.rule("scipy.signal")
def spectrogram(
    x: Any,
    fs: float,
    window: Any,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Any,
    scaling: str,
    axis: int,
    mode: str,
) -> tuple[Any, Any, Any]:
    """A power counts twice in each bin that has a mirror image."""
    if mode in ("angle", "phase"):
        phase().refuse()
    weights = _window(window, nperseg)
    length, scale = len(weights), _scale(weights, fs, is_density=scaling == "density")
    hop, nfft = length - int(length // 8 if noverlap is None else noverlap), int(nfft or length)
    spectrum = _spectrum(x, axis, weights, hop, nfft, detrend)
    if mode == "psd":
        bins = np.arange(nfft // 2 + 1)
        spectrum = abs(spectrum) ** 2 * (scale * np.where((bins == 0) | (2 * bins == nfft), 1, 2))
    else:
        spectrum = (abs(spectrum) if mode == "magnitude" else spectrum) * scale**0.5
    return _results(spectrum, axis, fs, nfft, length / 2, hop)


@library.rule("scipy.signal")
def welch(
    x: Any, fs: float, window: Any, nperseg: Any, noverlap: Any, nfft: Any, detrend: Any, scaling: str, axis: int
) -> tuple[Any, Any]:
    """The mean of a spectrogram."""
    overlap = len(_window(window, nperseg)) // 2 if noverlap is None else noverlap
    frequencies, _, power = spectrogram(x, fs, window, nperseg, overlap, nfft, detrend, scaling, axis, "psd")
    return frequencies, power.mean(-1)


@library.rule("scipy.signal")
def lfilter(b: Any, a: Any, x: Traced, axis: int) -> Traced:
    """Only pre-emphasis."""
    return spectra.filtered(x, axis, b, a)


@library.rule("scipy.stats")
def zscore(a: Any, axis: int | None, ddof: int) -> Any:
    """`(x - mean) / std`"""
    return (a - a.mean(axis, keepdims=True)) / a.std(axis, ddof=ddof, keepdims=True)


@library.rule("scipy.stats")
def skew(a: Any, axis: int | None, keepdims: bool = False) -> Any:
    """The mean cube of the z-scores."""
    return (zscore(a, axis, 0) ** 3).mean(axis, keepdims=keepdims)


@library.rule("scipy.stats")
def kurtosis(a: Any, axis: int | None, fisher: bool, keepdims: bool = False) -> Any:
    """Fisher's is zero for a normal distribution."""
    return (zscore(a, axis, 0) ** 4).mean(axis, keepdims=keepdims) - 3 * fisher


@library.rule("scipy.fftpack")
def dct(x: Any, type: int, n: int | None, axis: int, norm: str | None) -> Traced:
    """SciPy itself gives the matrix, so it may be of any type."""
    x = as_traced(x)
    matrix = sys.modules["scipy.fft"].dct(np.eye(x.cells.shape[axis]), type, n, norm=norm)
    return spectra.times_matrix(x, axis, matrix)


@library.rule("scipy.fftpack")
def fft(x: Any, n: int | None, axis: int, norm: Any = None) -> Any:
    """As NumPy's."""
    return np.fft.fft(as_traced(x), n, axis, norm)


def _rfft(x: Any, n: int | None, axis: int, norm: Any) -> Any:
    return np.fft.rfft(as_traced(x), n, axis, norm)


class _Backend:
    """scipy.fft's functions are compiled, but each asks the back ends first."""

    __ua_domain__ = "numpy.scipy.fft"

    @staticmethod
    def __ua_function__(method: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        handlers: dict[str, Any] = {"dct": dct, "fft": fft, "rfft": _rfft}
        if handler := handlers.get(method.__name__):
            return Rule(handler).apply(f"scipy.fft.{method.__name__}", method, arguments, keywords)
        if has_symbol(arguments):
            raise Unknown(f"scipy.fft.{method.__name__}")
        return NotImplemented


def _with_backend() -> AbstractContextManager[Any]:
    return sys.modules["scipy.fft"].set_backend(_Backend)


library.contexts["scipy.fft"] = _with_backend
