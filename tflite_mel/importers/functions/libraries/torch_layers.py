"""torch.nn.functional, and with it the layers of torch.nn that people put in a front end."""

import math
from typing import Any

import numpy as np

from tflite_mel.importers.functions import pictures, sizes, spectra
from tflite_mel.importers.functions.hooks import only
from tflite_mel.importers.functions.libraries import numpy_math
from tflite_mel.importers.functions.refusals import InTraining, Refusal
from tflite_mel.importers.functions.tensors import torch_rule
from tflite_mel.importers.functions.traced import Traced, has_symbol

#: Of the largest tap.
_DFT_ERROR = 1e-5
#: The filter of the `rescale` stage for each mode of `interpolate`.
_FILTERS = {"nearest": "nearest", "nearest-exact": "nearest_exact", "area": "area", "bicubic": "cubic"}
_FILTERS |= {"linear": "linear", "bilinear": "linear"}


def _scaled(x: Any, weight: Any, bias: Any, later_axes: int = 0) -> Any:
    """Scales and shifts by constants that lack the last `later_axes` axes."""
    index = (..., *[None] * later_axes)
    x = x if weight is None else x * weight[index]
    return x if bias is None else x + bias[index]


def _standardised(x: Traced, axes: tuple[int, ...], eps: float) -> Any:
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


@torch_rule("batch_norm")
def _batch_norm(
    x: Traced, running_mean: Any, running_var: Any, weight: Any, bias: Any, training: bool, momentum: float, eps: float
) -> Any:
    if training:
        raise InTraining
    standard = _scaled(_scaled(x, None, -running_mean, x.ndim - 2), (running_var + eps) ** -0.5, None, x.ndim - 2)
    return _scaled(standard, weight, bias, x.ndim - 2)


@torch_rule("instance_norm")
def _instance_norm(
    x: Traced,
    running_mean: Any,
    running_var: Any,
    weight: Any,
    bias: Any,
    use_input_stats: bool,
    momentum: float,
    eps: float,
) -> Any:
    if running_mean is not None:
        return _batch_norm(x, running_mean, running_var, weight, bias, use_input_stats, momentum, eps)
    return _scaled(_standardised(x, tuple(range(2, x.ndim)), eps), weight, bias, x.ndim - 2)


@torch_rule("layer_norm")
def _layer_norm(x: Traced, normalized_shape: Any, weight: Any, bias: Any, eps: float) -> Any:
    return _scaled(_standardised(x, tuple(range(-len(normalized_shape), 0)), eps), weight, bias)


@torch_rule("normalize")
def _normalize(x: Traced, p: float, dim: int, eps: float) -> Any:
    return x / np.maximum(numpy_math.norm(x, p, dim, keepdims=True), eps)


@torch_rule("dropout", "dropout1d", "dropout2d")
def _dropout(x: Traced, p: float, training: bool) -> Traced:
    if training and p:
        raise InTraining
    return x


@torch_rule("linear")
def _linear(x: Traced, weight: Any, bias: Any = None) -> Any:
    return _scaled(numpy_math.matmul(x, weight.T), None, bias)


@torch_rule("conv1d")
def _conv1d(
    x: Traced, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> Any:
    """Traces a convolution of one channel, which is a pre-emphasis, part of a DFT, or frames times a matrix."""
    if has_symbol(weight) or x.cells.shape[-2] != 1 or np.any(np.ravel(dilation) != 1) or padding == "same":
        raise Refusal(
            "A convolution can be converted only on one channel, with no dilation, and with its padding as a number.",
            "Leave it to the model that follows the front end.",
        )
    hop, edge = int(np.ravel(stride)[0]), 0 if padding == "valid" else int(np.ravel(padding)[0])
    x, taps = np.pad(x, [*[(0, 0)] * (x.ndim - 1), (edge, edge)]), weight[:, 0]  # type: ignore[assignment]
    if taps.shape == (1, 2) and hop == 1:
        return _scaled(x[..., 1:] * taps[0, 1] + x[..., :-1] * taps[0, 0], None, bias, 1)
    frames = spectra.framed(x[..., 0, :], length=taps.shape[1], hop=hop)
    if dft := _as_a_dft(taps):
        window, part, sign = dft
        result = spectra.part_of(spectra.rfft(frames * window.astype(taps.dtype), len(window)), part) * sign
    else:
        result = numpy_math.matmul(frames, taps.T)
    return _scaled(result.swapaxes(-1, -2), None, bias, 1)


def _as_a_dft(taps: np.ndarray) -> tuple[np.ndarray, str, int] | None:
    """Returns the window, the part and its sign, if the [bins, length] taps are a DFT's cosines or its sines."""
    bins, length = taps.shape
    if bins != length // 2 + 1 or length < 16:
        return None
    basis = np.fft.rfft(np.eye(length)).T
    for part, waves in (("real", basis.real), ("imaginary", basis.imag)):
        energies = np.sum(waves**2, 0)
        window = np.sum(taps * waves, 0) / np.maximum(energies, 1e-6)
        if abs(window * waves - taps).max() < _DFT_ERROR * abs(taps).max():
            # Every sine is zero at the start and in the middle. Both parts must get one window, to give a magnitude.
            for place in np.flatnonzero(energies < 1e-6):
                window[place] = window.take(place + np.array([-2, -1, 1, 2]), mode="wrap") @ [-1, 4, 4, -1] / 6
            sign = 1 if window.sum() > 0 else -1
            return window * sign, part, sign
    return None


def _pooling(function: str, axes: int) -> Any:
    def rule(x: Traced, kernel_size: Any, stride: Any = None, padding: Any = 0, *others: Any, **options: Any) -> Traced:
        options |= dict(zip(["ceil_mode", "count_include_pad", "divisor_override"], others, strict=False))
        only("padding", int(np.max(padding)), 0)
        only("dilation", int(np.max(options.get("dilation", 1))), 1)
        only("ceil_mode", options.get("ceil_mode", False), False)
        only("divisor_override", options.get("divisor_override"), None)
        sizes, strides = (np.broadcast_to(own, axes).tolist() for own in (kernel_size, stride or kernel_size))
        for axis, size, step in zip(range(x.ndim - axes, x.ndim), sizes, strides, strict=True):
            x = spectra.pooled(x, axis, function, size, step)
        return x

    return rule


for _axes in (1, 2):
    torch_rule(f"avg_pool{_axes}d")(_pooling("mean", _axes))
    torch_rule(f"max_pool{_axes}d")(_pooling("max", _axes))


@torch_rule("interpolate")
def _interpolate(
    x: Traced, size: Any, scale_factor: Any, mode: str, align_corners: Any, recompute_scale_factor: Any, antialias: bool
) -> Traced:
    """Resizes an array of [batch, channels, ...]."""
    only("mode", mode, *_FILTERS)
    if x.dtype.kind != "f" and not mode.startswith("nearest"):
        raise Refusal(f"interpolate cannot be converted on a tensor of {x.dtype}.", "Call .float() on it first.")
    axes, factors = range(2, x.ndim), {}
    if size is None:
        size = pictures.scaled_shape(x.shape[2:], scale_factor, math.floor)
        if not (recompute_scale_factor or align_corners or mode == "area" or sizes.sizes_in(scale_factor)):
            factors = dict(zip(axes, np.broadcast_to(scale_factor, len(axes)).tolist(), strict=True))
    shape = dict(zip(axes, size if np.ndim(sizes.plain(size)) else [size] * len(axes), strict=True))
    keys = {"filter": _FILTERS[mode], "align_corners": bool(align_corners), "antialias": antialias}
    return pictures.rescaled(x, shape, factors, library="pytorch", **keys)
