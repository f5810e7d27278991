"""Pitch classes, as librosa defines them."""

import numpy as np

#: The bank favours bins near this many octaves above A0, within so many octaves.
CENTRE_OCTAVE, OCTAVE_WIDTH = 5, 2


def bin_pitches(sample_rate: float, n_fft: int, bands: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns each bin's pitch in bands above A0, and its width in bands, which is at least 1."""
    pitches = bands * np.log2(np.arange(1, n_fft) * sample_rate / n_fft / 27.5)
    # The bin at 0 Hz has no pitch, so it stands an octave and a half under the next.
    pitches = np.append(pitches[0] - 1.5 * bands, pitches)
    return pitches[: n_fft // 2 + 1], np.append(np.maximum(np.diff(pitches), 1), 1)[: n_fft // 2 + 1]


def chroma_bank(sample_rate: int, n_fft: int, bands: int, tuning: float) -> np.ndarray:
    """Returns [n_fft // 2 + 1, bands]. Each bin goes to the classes near its pitch, by a bell as wide as the bin."""
    pitches, widths = bin_pitches(sample_rate, n_fft, bands)
    pitches, half = pitches - tuning, round(bands / 2)
    distances = (pitches[:, None] - np.arange(bands) + half) % bands - half
    bells = np.exp(-2 * (distances / widths[:, None]) ** 2)
    weights = bells / np.linalg.norm(bells, axis=1, keepdims=True)
    weights *= np.exp(-0.5 * ((pitches[:, None] / bands - CENTRE_OCTAVE) / OCTAVE_WIDTH) ** 2)
    # The pitches count from A, and the classes from C.
    return np.roll(weights, -3 * (bands // 12), 1)


def tonal_circles(bands: int) -> np.ndarray:
    """Returns [bands, 6]: each class's sine and cosine on the circles of fifths, minor thirds and major thirds."""
    angles = np.pi * np.outer(np.arange(bands) * 12 / bands, [7 / 6, 3 / 2, 2 / 3])
    return (np.stack([np.sin(angles), np.cos(angles)], -1) * [[1], [1], [0.5]]).reshape(bands, 6)
