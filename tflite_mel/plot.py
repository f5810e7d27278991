"""Labelled pictures of features."""

from pathlib import Path
from typing import Any

import numpy as np

from tflite_mel.constants.mel import band_edges
from tflite_mel.errors import MelError, require
from tflite_mel.files.access import PathLike, whole_file
from tflite_mel.spec import Spec, geometry
from tflite_mel.spec.stages import ConstantQ, Decibels, Fourier, Log, Pcen, Raw

_FORMATS = ("png", "jpg", "jpeg", "svg", "pdf")
_MAX_COLUMNS = 4000


def new_figure(width: float, height: float) -> Any:
    # Figure, unlike pyplot, needs no display and keeps no global state.
    module = require("matplotlib.figure", extra="plot", purpose="Drawing a plot")
    return module.Figure(figsize=(width, height), layout="constrained")


def check_plot_path(path: PathLike) -> None:
    if Path(path).suffix.lower()[1:] not in _FORMATS:
        raise MelError(f"Cannot draw to {path}. End the name in one of: {', '.join(_FORMATS)}.")
    require("matplotlib", extra="plot", purpose="Drawing a plot")


def save_spectrogram(path: PathLike, features: np.ndarray, spec: Spec, title: str) -> None:
    figure = new_figure(10, 4)
    axes = figure.subplots()
    table, label = displayed(geometry.as_table(features, spec), spec)
    figure.colorbar(draw(axes, table, spec, cmap="magma"), label=label)
    # A file's name may hold bytes that are no text.
    axes.set_title(title.encode(errors="replace").decode(), parse_math=False)
    with whole_file(path) as file:
        figure.savefig(file, format=Path(path).suffix.lower()[1:], dpi=120)


def displayed(table: np.ndarray, spec: Spec) -> tuple[np.ndarray, str]:
    """The values to colour, and their label. A linear spectrum is unreadable unless it is drawn in dB."""
    compression = spec.compression
    if spec.normalization:
        return table, "normalised value"
    if isinstance(spec.spectrum, Raw) or spec.mfcc or spec.deltas or geometry.compresses_before_mel(spec):
        return table, "value"
    quantity = "power" if geometry.spectrum_power(spec) == 2 else "magnitude"
    if isinstance(compression, Decibels):
        return table, "scaled dB" if compression.unit_range else "dB"
    if isinstance(compression, Log | Pcen):
        return table, "PCEN" if isinstance(compression, Pcen) else f"log {quantity}"
    level = 20 / geometry.spectrum_power(spec) * np.log10(np.maximum(table, 1e-30))
    return np.maximum(level, level.max() - 100), f"linear {quantity}, drawn in dB"


def draw(axes: Any, table: np.ndarray, spec: Spec, **style: Any) -> Any:
    """Draws [frames, bands] with time across and frequency up."""
    frames, bands = table.shape
    seconds = frames * spec.frames.hop / spec.sample_rate
    # More columns than pixels would only cost memory.
    table = np.maximum.reduceat(table, np.arange(0, frames, -(-frames // _MAX_COLUMNS)))
    extent = (0, seconds, -0.5, bands - 0.5)
    image = axes.imshow(table.T, origin="lower", aspect="auto", extent=extent, **style)
    axes.set_xlabel("time (s), patch after patch" if spec.patches else "time (s)")
    centres = _centres_hz(spec)
    if centres is None or len(centres) != bands:
        axes.set_ylabel("coefficient" if spec.mfcc else "feature")
    else:
        ticks = np.unique(np.linspace(0, bands - 1, 7).round().astype(int))
        axes.set_yticks(ticks, [f"{hz:.0f}" for hz in centres[ticks]])
        axes.set_ylabel(f"frequency (Hz), {bands} {'mel bands' if spec.mel else 'bins'}")
    return image


def _centres_hz(spec: Spec) -> np.ndarray | None:
    if spec.mfcc:
        return None
    if spec.mel:
        nominal_rate = spec.mel.nominal_rate(spec.sample_rate)
        return band_edges(spec.mel, spec.sample_rate)[1:-1] * spec.sample_rate / nominal_rate
    if isinstance(spec.spectrum, ConstantQ):
        return spec.spectrum.fmin * 2 ** (np.arange(spec.spectrum.bands) / spec.spectrum.bands_per_octave)
    return np.fft.rfftfreq(spec.spectrum.n_fft, 1 / spec.sample_rate) if isinstance(spec.spectrum, Fourier) else None
