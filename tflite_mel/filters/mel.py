"""Mel filterbanks."""

import numpy as np

# Slaney's scale is linear up to 1 kHz, which is mel 15, and takes 27 mels for each factor of 6.4 above.
_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


def to_mel(hz: np.ndarray, scale: str) -> np.ndarray:
    """Converts Hz to mels, on the "htk" or the "slaney" scale."""
    if scale == "htk":
        return 1127 * np.log1p(hz / 700)
    return np.minimum(hz, _KNEE_HZ) * _KNEE_MEL / _KNEE_HZ + np.log(np.maximum(hz / _KNEE_HZ, 1)) / _LOG_STEP


def to_hz(mel: np.ndarray, scale: str) -> np.ndarray:
    """Converts mels to Hz, on the "htk" or the "slaney" scale."""
    if scale == "htk":
        return 700 * np.expm1(mel / 1127)
    return np.minimum(mel, _KNEE_MEL) * _KNEE_HZ / _KNEE_MEL * np.exp(np.maximum(mel - _KNEE_MEL, 0) * _LOG_STEP)


def band_edges(bands: int, fmin: float, fmax: float, scale: str) -> np.ndarray:
    """Returns `bands + 2` frequencies in Hz. Band `i` rises from edge `i`, peaks at the next and ends after that."""
    low, high = to_mel(np.array([fmin, fmax]), scale)
    edges = to_hz(np.linspace(low, high, bands + 2), scale)
    edges[[0, -1]] = fmin, fmax  # Rounding must not let in the bin that lies on a limit.
    return edges


def triangles(bins_hz: np.ndarray, edges_hz: np.ndarray, *, straight_in: str | None) -> np.ndarray:
    """Returns triangles as [bins, bands]. Their sides are straight on the mel scale `straight_in`, or else in Hz."""
    bins, edges = (to_mel(hz, straight_in) if straight_in else hz for hz in (bins_hz[:, None], edges_hz))
    widths = np.diff(edges)
    return np.maximum(0, np.minimum((bins - edges[:-2]) / widths[:-1], (edges[2:] - bins) / widths[1:]))


def symmetric_triangles(bins_hz: np.ndarray, edges_hz: np.ndarray) -> np.ndarray:
    """Returns triangles as [bins, bands]. Each reaches as far above its peak as its lower edge lies below."""
    return np.maximum(0, 1 - abs(bins_hz[:, None] - edges_hz[1:-1]) / np.diff(edges_hz)[:-1])


def whole_bins(positions: np.ndarray, snap: str) -> np.ndarray:
    """Rounds positions in bins "down", "up" or to the "nearest" bin. A half goes up, as it does in C."""
    return np.ceil(positions) if snap == "up" else np.floor(positions + (0.5 if snap == "nearest" else 0))


def snapped_triangles(bins: np.ndarray, corners: np.ndarray, *, keep_peaks: bool, wide_feet: bool) -> np.ndarray:
    """Returns triangles as [bins, bands], from `bands + 2` whole bin numbers. Neighbours may be equal."""
    bins, start, peak, end = bins[:, None], corners[:-2] - wide_feet, corners[1:-1], corners[2:] + wide_feet
    rising = (bins - start) / np.maximum(peak - start, 1)
    falling = (end - bins) / np.maximum(end - peak, 1)
    is_rising = (bins < peak) | ((bins == peak) & (peak == end) & keep_peaks)
    return np.maximum(0, np.where(is_rising, rising, falling))


def normalized(weights: np.ndarray, widths_hz: np.ndarray, norm: str) -> np.ndarray:
    """Triangles with a "peak" of 1, scaled to an "area" of 1 in Hz or to a "sum" of 1."""
    if norm == "area":
        return weights * 2 / widths_hz
    if norm == "sum":
        return weights / np.where(weights.any(0), weights.sum(0), 1)
    return weights
