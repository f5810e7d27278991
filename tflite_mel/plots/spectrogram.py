"""Draws features as a spectrogram with labelled axes."""

from pathlib import Path
from typing import Any

import numpy as np

from tflite_mel.errors import MelError, require
from tflite_mel.files.access import SIGNATURE, PathLike, whole_file
from tflite_mel.spec import Spec

_JPEG = {"pil_kwargs": {"comment": SIGNATURE}}
#: The formats, each with the options that sign a picture.
_FORMATS: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": SIGNATURE}},
    "jpg": _JPEG,
    "jpeg": _JPEG,
    "svg": {"metadata": {"Creator": SIGNATURE}},
    "pdf": {"metadata": {"Creator": SIGNATURE}},
}
_MAX_COLUMNS = 4000


def new_figure(width: float, height: float) -> Any:
    """Returns an empty matplotlib figure, whose `width` and `height` are in inches."""
    # Figure, unlike pyplot, needs no display and keeps no global state.
    module = require("matplotlib.figure", extra="plot", purpose="Drawing a plot")
    return module.Figure(figsize=(width, height), layout="constrained")


def check_plot_path(path: PathLike) -> None:
    """Raises unless `path` ends in a picture format and matplotlib is installed."""
    if Path(path).suffix.lower()[1:] not in _FORMATS:
        raise MelError(f"Cannot draw to {path}. End the name in one of: {', '.join(_FORMATS)}.")
    require("matplotlib", extra="plot", purpose="Drawing a plot")


def save_spectrogram(path: PathLike, features: np.ndarray, spec: Spec, title: str) -> None:
    """Draws one clip's features into a file."""
    figure = new_figure(10, 4)
    axes = figure.subplots()
    matrix, label = displayed(spec.graph.as_matrix(features), spec)
    figure.colorbar(draw(axes, matrix, spec, cmap="magma"), label=label)
    axes.set_title(shown(title), parse_math=False)
    save_figure(figure, path)


def shown(name: str) -> str:
    """Returns a name that can be drawn. That of a file may hold bytes that are no text."""
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def save_figure(figure: Any, path: PathLike) -> None:
    """Writes a figure in the format that the name's ending asks for, whole or not at all."""
    kind = Path(path).suffix.lower()[1:]
    with whole_file(path) as file:
        figure.savefig(file, format=kind, dpi=120, **_FORMATS[kind])


def displayed(matrix: np.ndarray, spec: Spec) -> tuple[np.ndarray, str]:
    """Returns the values to colour, and their label. A linear spectrum is turned into dB, to be readable."""
    scale, unit = spec.graph.output.scale, spec.graph.output.unit
    if not scale or scale.is_logarithmic:
        return matrix, unit
    decibels = scale.decibels(matrix)
    return np.maximum(decibels, decibels.max() - 100), f"linear {unit}, drawn in dB"


def draw(axes: Any, matrix: np.ndarray, spec: Spec, **style: Any) -> Any:
    """Draws a [frames, bands] `matrix` with time across and frequency up, and returns the image."""
    frames, bands = matrix.shape
    is_resized = spec.graph.output.node.grid.is_resized
    seconds = frames if is_resized else frames * spec.graph.frame_hop / spec.sample_rate
    # More columns than pixels would only cost memory.
    matrix = np.maximum.reduceat(matrix, np.arange(0, frames, -(-frames // _MAX_COLUMNS)))
    extent = (0, seconds, -0.5, bands - 0.5)
    image = axes.imshow(matrix.T, origin="lower", aspect="auto", extent=extent, **style)
    axes.set_xlabel("time (s), patch after patch" if spec.graph.has_patches else "time (s)")
    if is_resized:
        axes.set_xlabel("frames, resized")
    if spec.graph.output.node.grid.fixed == 1:
        axes.set(xticks=[], xlabel="one frame for the clip")
    centres, name = spec.graph.output.frequencies, spec.graph.output.band_name
    if centres is None or len(centres) != bands:
        axes.set_ylabel(name)
    else:
        ticks = np.unique(np.linspace(0, bands - 1, 7).round().astype(int))
        axes.set_yticks(ticks, [f"{hz:.0f}" for hz in centres[ticks]])
        axes.set_ylabel(f"frequency (Hz), {bands} {name}")
    return image
