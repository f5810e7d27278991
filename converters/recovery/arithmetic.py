"""The ops that compute, in NumPy. On an array that stands for the audio, they record a Spec's stages."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tflite_mel.importers.functions import spectra
from tflite_mel.importers.functions.libraries import numpy_arrays, numpy_math, tensorflow_audio  # noqa: F401
from tflite_mel.importers.functions.traced import Traced

from ..foreign.custom_ops import mfcc_settings
from . import products
from .moves import Rule, bounded, shape_of

_ACTIVATIONS = {0: (None, None), 1: (0.0, None), 2: (-1.0, 1.0), 3: (0.0, 6.0)}


def activated(options: Any, x: Any) -> Any:
    """Applies an op's fused activation to `x`."""
    low, high = _ACTIVATIONS[getattr(options, "fusedActivationFunction", 0)]
    return x if low is None else np.clip(x, low, high)


def _binary(function: Callable[[Any, Any], Any]) -> Rule:
    def rule(options: Any, a: Any, b: Any) -> Any:
        bounded(np.broadcast_shapes(shape_of(a), shape_of(b)))
        return function(a, b)

    return rule


def _multiply(a: Any, b: Any) -> Any:
    return products.square(a) if a is b else a * b


def _power(x: Any, exponent: Any) -> Any:
    is_square = not isinstance(exponent, Traced) and exponent.size == 1 and exponent.item() == 2
    return products.square(x) if is_square and exponent.ndim <= x.ndim else x**exponent


def _divide(a: Any, b: Any) -> Any:
    return np.trunc(a / b).astype(a.dtype) if a.dtype.kind == "i" else a / b


def _reducing(function: Callable[..., Any]) -> Rule:
    def rule(options: Any, x: Any, axes: np.ndarray) -> Any:
        along, keeps = tuple(np.ravel(axes).tolist()), bool(getattr(options, "keepDims", False))
        if function is np.sum and len(along) == 1 and shape_of(x)[along[0]] == 2:
            return products.add(*(np.take(x, [index] if keeps else index, along[0]) for index in (0, 1)))
        result = function(x, along, keepdims=keeps)
        return result if isinstance(result, Traced) else np.asarray(result, x.dtype)

    return rule


def _rfft(options: Any, x: Any, lengths: np.ndarray) -> Any:
    if len(lengths) > 1 and (lengths[0], shape_of(x)[-2]) != (1, 1):
        raise ValueError("it is a transform in two dimensions")
    bounded([*shape_of(x)[:-1], lengths[-1]])
    return np.fft.rfft(x, int(lengths[-1]))


def _resize(options: Any, x: Traced, size: np.ndarray) -> Traced:
    if options.alignCorners or not options.halfPixelCenters:
        raise ValueError("it does not resize as tf.image.resize does")
    bounded([*size, x.cells.shape[-1]])
    return spectra.resized(x, {1: size[0], 2: size[1]})


def _audio_spectrogram(options: Any, x: Traced) -> Any:
    return tensorflow_audio.audio_spectrogram(x, options.windowSize, options.stride, options.magnitudeSquared)


def _mfcc(options: Any, x: Traced, rate: np.ndarray) -> Any:
    return tensorflow_audio.mfcc(x, rate.item(), *mfcc_settings(options))


_UNARY: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("ABS", "COMPLEX_ABS"), np.abs),
    # The trace works with real values, however the graph rounds them.
    **dict.fromkeys(("DEQUANTIZE", "QUANTIZE"), lambda x: x),
    "CEIL": np.ceil,
    "CONJ": np.conjugate,
    "COS": np.cos,
    "EXP": np.exp,
    "FLOOR": np.floor,
    "IMAG": np.imag,
    "LOG": np.log,
    "LOG1P": np.log1p,
    "LOGICAL_NOT": np.logical_not,
    "NEG": np.negative,
    "REAL": np.real,
    "RELU": lambda x: np.maximum(x, 0.0),
    "RELU6": lambda x: np.clip(x, 0.0, 6.0),
    "RELU_0_TO_1": lambda x: np.clip(x, 0.0, 1.0),
    "RELU_N1_TO_1": lambda x: np.clip(x, -1.0, 1.0),
    "ROUND": np.rint,
    "RSQRT": lambda x: x**-0.5,
    "SIN": np.sin,
    "SQRT": np.sqrt,
    "SQUARE": products.square,
}
#: These combine two arrays value by value.
BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "ADD": products.add,
    "DIV": _divide,
    "EQUAL": np.equal,
    "FLOOR_DIV": np.floor_divide,
    "FLOOR_MOD": np.mod,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
    "LESS": np.less,
    "LESS_EQUAL": np.less_equal,
    "LOGICAL_AND": np.logical_and,
    "LOGICAL_OR": np.logical_or,
    "MAXIMUM": np.maximum,
    "MINIMUM": np.minimum,
    "MUL": _multiply,
    "NOT_EQUAL": np.not_equal,
    "POW": _power,
    "SQUARED_DIFFERENCE": lambda a, b: (a - b) ** 2,
    "SUB": operator.sub,
}
ARITHMETIC: dict[str, Rule] = {
    **{name: lambda options, x, function=function: function(x) for name, function in _UNARY.items()},
    **{name: _binary(function) for name, function in BINARY.items()},
    **dict.fromkeys(("RFFT", "RFFT2D"), _rfft),
    **dict.fromkeys(("SELECT", "SELECT_V2"), lambda options, *inputs: np.where(*inputs)),
    "AUDIO_SPECTROGRAM": _audio_spectrogram,
    "MEAN": _reducing(np.mean),
    "MFCC": _mfcc,
    "REDUCE_MAX": _reducing(np.max),
    "REDUCE_MIN": _reducing(np.min),
    "REDUCE_PROD": _reducing(np.prod),
    "RESIZE_BILINEAR": _resize,
    "SUM": _reducing(np.sum),
}


def cast(x: Any, dtype: str) -> Any:
    """Casts `x` to `dtype`. A complex value keeps its real part."""
    x = np.real(x) if x.dtype.kind == "c" and not dtype.startswith("complex") else x
    return x.astype(dtype)
