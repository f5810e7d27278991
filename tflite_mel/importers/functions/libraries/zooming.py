"""Resizing by splines: scipy.ndimage's `zoom`, and scikit-image's `resize`, which is built on it."""

from typing import Any

import numpy as np

from tflite_mel.filters.resizing import FILTERS, SCIPY_MODES
from tflite_mel.importers.functions import pictures
from tflite_mel.importers.functions.hooks import Library, only
from tflite_mel.importers.functions.libraries.scipy_ndimage import floats
from tflite_mel.importers.functions.refusals import Refusal
from tflite_mel.importers.functions.traced import Traced, as_traced

library = Library()
_NDIMAGE_MODES = {mode: name for name, mode in SCIPY_MODES.items()} | {"grid-mirror": "symmetric"}
_SKIMAGE_MODES = {"reflect": "reflect", "symmetric": "symmetric", "edge": "edge", "constant": "zeros"}


def _zoomed(x: Traced, shape: Any, order: int, pad_mode: str, cval: float, **keys: Any) -> Any:
    only("order", order, *range(6))
    level = float(cval) if pad_mode in ("zeros", "cut") else 0.0
    keys |= {"library": "scipy", "filter": FILTERS["scipy"][order], "pad_mode": pad_mode}
    return pictures.rescaled(x - level if level else x, dict(enumerate(shape)), **keys) + level


@library.rule("scipy.ndimage")
def zoom(input: Any, zoom: Any, order: int, mode: str, cval: float, grid_mode: bool) -> Any:
    """Traces a resizing by factors."""
    only("mode", mode, *_NDIMAGE_MODES)
    is_bytes = (x := as_traced(input)).dtype == np.uint8
    keys = {"align_corners": not grid_mode, "in_bytes": is_bytes}
    result = _zoomed(
        x if is_bytes else floats(x), pictures.scaled_shape(x.shape, zoom), order, _NDIMAGE_MODES[mode], cval, **keys
    )
    return x.holding(result.cells)


@library.rule("skimage.transform")
def resize(
    image: Any,
    output_shape: Any,
    order: Any,
    mode: str,
    cval: float,
    clip: bool,
    preserve_range: bool,
    anti_aliasing: Any,
) -> Any:
    """Traces a resizing to a shape, which may lack the channels' axis, or add axes."""
    only("mode", mode, *_SKIMAGE_MODES)
    x, order = as_traced(image), 1 if order is None else order
    if x.dtype.kind != "f":
        if x.dtype != np.uint8 or (anti_aliasing and not order):
            raise Refusal(f"This resizing cannot be converted on an array of {x.dtype}.", "Cast it to float32 first.")
        anti_aliasing = anti_aliasing if order else False
        x = x if not order else x.astype(np.float64) if preserve_range else x / 255
    shape = [*output_shape, *x.shape[len(output_shape) :]]
    x = x[(..., *[None] * (len(shape) - x.ndim))]
    result = _zoomed(
        x, shape, order, _SKIMAGE_MODES[mode], cval, antialias=anti_aliasing is None or bool(anti_aliasing)
    )
    # Only these can leave the input's range.
    if clip and (order > 1 or mode == "constant"):
        result = np.clip(result, x.min(), x.max())
    return x.holding(result.cells)


@library.rule("skimage.transform", passes_on=("order", "mode", "cval", "clip", "preserve_range", "anti_aliasing"))
def rescale(image: Any, scale: Any, channel_axis: int | None, **options: Any) -> Any:
    """Traces a resizing by factors, which leave the channels alone."""
    x = as_traced(image)
    factors = (
        list(scale) if isinstance(scale, list | tuple | np.ndarray) else [scale] * (x.ndim - (channel_axis is not None))
    )
    if channel_axis is not None:
        factors.insert(channel_axis % x.ndim, 1)
    return resize(x, pictures.scaled_shape(x.shape, factors), **options)
