"""Mel filterbanks, and how to multiply by only their non-zero parts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tflite_mel.constants.cost import LANES, OP, PASS, WEIGHT, matmul_cost

if TYPE_CHECKING:
    from tflite_mel.spec.stages import Mel

# Slaney's scale is linear up to 1 kHz, which is mel 15, and takes 27 mels for each factor of 6.4 above.
_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


def to_mel(hz: np.ndarray, scale: str) -> np.ndarray:
    if scale == "htk":
        return 1127 * np.log1p(hz / 700)
    return np.minimum(hz, _KNEE_HZ) * _KNEE_MEL / _KNEE_HZ + np.log(np.maximum(hz / _KNEE_HZ, 1)) / _LOG_STEP


def to_hz(mel: np.ndarray, scale: str) -> np.ndarray:
    if scale == "htk":
        return 700 * np.expm1(mel / 1127)
    return np.minimum(mel, _KNEE_MEL) * _KNEE_HZ / _KNEE_MEL * np.exp(np.maximum(mel - _KNEE_MEL, 0) * _LOG_STEP)


def band_edges(mel: Mel, sample_rate: int) -> np.ndarray:
    """`bands + 2` frequencies in Hz. Band `i` rises from edge `i`, peaks at the next and ends at the one after."""
    limits = np.array([mel.fmin, mel.fmax or mel.nominal_rate(sample_rate) / 2])
    low, high = to_mel(limits, mel.scale)
    edges = to_hz(np.linspace(low, high, mel.bands + 2), mel.scale)
    edges[[0, -1]] = limits  # Rounding must not let in the bin that lies on a limit.
    return edges


def mel_matrix(mel: Mel, sample_rate: int, n_fft: int) -> np.ndarray:
    """[n_fft // 2 + 1, bands]"""
    spacing = mel.last_bin_hz / (n_fft // 2) if mel.last_bin_hz else mel.nominal_rate(sample_rate) / n_fft
    bins = np.arange(n_fft // 2 + 1)[:, None] * spacing
    edges = edges_hz = band_edges(mel, sample_rate)
    if mel.triangles == "mel":
        bins, edges = to_mel(bins, mel.scale), to_mel(edges, mel.scale)
    widths = np.diff(edges)
    weights = np.maximum(0, np.minimum((bins - edges[:-2]) / widths[:-1], (edges[2:] - bins) / widths[1:]))
    if mel.norm == "area":
        return weights * 2 / (edges_hz[2:] - edges_hz[:-2])
    if mel.norm == "sum":
        return weights / np.where(weights.any(0), weights.sum(0), 1)
    return weights


def in_order_of(bins: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The matrix for a spectrum whose columns hold these bins. A bin that appears twice counts once."""
    distinct, columns = np.unique(bins, return_index=True)
    reordered = np.zeros((len(bins), matrix.shape[1]))
    reordered[columns] = matrix[distinct]
    return reordered


@dataclass(frozen=True)
class Block:
    rows: slice
    bands: slice


def plan_blocks(matrix: np.ndarray) -> list[Block]:
    """The cheapest cover of a banded matrix's non-zero entries by blocks of whole vectors of bands."""
    used = matrix != 0
    first = np.where(used.any(0), used.argmax(0), len(matrix))
    stop = np.where(used.any(0), len(matrix) - used[::-1].argmax(0), 0)
    # Cuts count from the top, so that the part-filled vector falls to the narrow bands at the bottom.
    cuts = [0, *range(matrix.shape[1], 0, -LANES)[::-1]]
    best: dict[int, tuple[float, list[Block]]] = {0: (0.0, [])}
    for index, end in enumerate(cuts[1:], 1):
        options = []
        for begin in cuts[:index]:
            low, high = int(first[begin:end].min()), int(stop[begin:end].max())
            rows = slice(low, high) if low < high else slice(0, 1)
            height = rows.stop - rows.start
            cost = matmul_cost(height, end - begin) + height * (PASS + WEIGHT * (end - begin)) + 2 * OP
            options.append((best[begin][0] + cost, [*best[begin][1], Block(rows, slice(begin, end))]))
        best[end] = min(options, key=lambda option: option[0])
    return best[cuts[-1]][1]
