"""NumPy's complex arithmetic, angles and Fourier transforms."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tflite_mel.importers.functions import formulas, idioms, mapping, sizes, spectra
from tflite_mel.importers.functions.cells import moved_to, only_term, terms_of
from tflite_mel.importers.functions.complex_values import (
    conjugate,
    from_parts,
    is_complex,
    magnitude,
    part_of,
    parts,
    scaled,
)
from tflite_mel.importers.functions.libraries import numpy_math  # noqa: F401, its rules are extended here
from tflite_mel.importers.functions.refusals import Unknown
from tflite_mel.importers.functions.trace import Term
from tflite_mel.importers.functions.traced import NUMPY, Deferred, Traced, as_traced, has_symbol, moved_axis, numpy_rule
from tflite_mel.stages.inverse_fourier import InverseFourier
from tflite_mel.stages.sine import Sine


def _for_complex(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Returns a decorator for the rule that takes over where an operand is complex, unless it gives NotImplemented."""

    def register(rule: Callable[..., Any]) -> Callable[..., Any]:
        def either(real_rule: Callable[..., Any], *operands: Any, **keywords: Any) -> Any:
            result = rule(*operands, **keywords) if any(map(is_complex, operands[:2])) else NotImplemented
            return real_rule(*operands, **keywords) if result is NotImplemented else result

        for function in functions:
            NUMPY[function] = functools.wraps(NUMPY[function])(functools.partial(either, NUMPY[function]))
        return rule

    return register


def _is_zero(value: Any) -> bool:
    if sizes.sizes_in(value):
        return False
    if not has_symbol(value):
        return not np.any(value)
    term = only_term(value.cells)
    return bool(term and formulas.as_affine(term)[1:] == (0, 0))


def _times(a: Any, b: Any) -> Any:
    return 0 if _is_zero(a) or _is_zero(b) else a * b


def _is_a_gain(value: Any) -> bool:
    is_constant = not has_symbol(value) and not sizes.sizes_in(value)
    return is_constant and not is_complex(value) and bool(np.all(np.asarray(value) >= 0))


@_for_complex(np.add)
def _add(a: Any, b: Any) -> Any:
    if not has_symbol(b) and not np.any(b):
        return NotImplemented
    return from_parts(
        *(x if _is_zero(y) else y if _is_zero(x) else x + y for x, y in zip(parts(a), parts(b), strict=True))
    )


@_for_complex(np.subtract)
def _subtract(a: Any, b: Any) -> Any:
    return from_parts(*(x - y for x, y in zip(parts(a), parts(b), strict=True)))


@_for_complex(np.multiply)
def _multiply(a: Any, b: Any) -> Any:
    for z, gain in ((a, b), (b, a)):
        if _is_a_gain(gain):
            return NotImplemented if np.ndim(gain) else scaled(as_traced(z), float(gain))
    if all(isinstance(x, Traced) and is_complex(x) for x in (a, b)) and np.array_equal(conjugate(a).cells, b.cells):
        return abs(a) ** 2
    (re, im), (other_re, other_im) = parts(a), parts(b)
    real, imaginary = _times(re, other_re) - _times(im, other_im), _times(re, other_im) + _times(im, other_re)
    return from_parts(real, imaginary) if has_symbol([real, imaginary]) else (re if has_symbol(re) else other_re) * 0


@_for_complex(np.divide)
def _divide(a: Any, b: Any) -> Any:
    if not has_symbol(b):
        return a * (1 / (np.asarray(b) if isinstance(b, list | tuple) else b))
    if is_complex(b):
        size = abs(b)
        return a * (np.conj(b) / size) / size
    return from_parts(*(part / b for part in parts(a)))


@_for_complex(np.power)
def _power(z: Any, exponent: Any) -> Any:
    if has_symbol(exponent) or exponent != 2:
        raise Unknown("A power of complex values other than their square")
    return z * z


@_for_complex(np.exp)
def _exp(z: Traced) -> Any:
    real, imaginary = parts(z)
    turn = from_parts(np.cos(imaginary), np.sin(imaginary))
    return turn if _is_zero(real) else turn * np.exp(real)


for _function in (np.mean, np.sum):
    _for_complex(_function)(
        lambda z, *a, _function=_function, **k: from_parts(*(_function(x, *a, **k) for x in parts(z)))
    )
_for_complex(np.absolute)(magnitude)
_for_complex(np.nan_to_num)(lambda z, *_, **__: z.copy())


def unit_phase(z: Traced) -> Traced:
    """Returns `z / abs(z)`, which is 1 at zero, as an array that is worked out only if it is used."""
    return Deferred(lambda: np.exp(1j * np.angle(z)), z.dtype)  # type: ignore[arg-type,return-value]


def _sine(term: Term, *, cosine: bool) -> Term:
    """The sine of an angle comes straight from the angle's two sides, where no jump from pi to -pi can upset it."""
    if getattr(term.stage, "join", None) != "angle":
        return term.then(Sine, cosine=cosine)
    y, x = term.inputs
    size = x.joined("magnitude", y)
    if not cosine:
        return y.joined("quotient", size)
    # At the origin, the angle is 0.
    return formulas.affine(idioms.combined("difference", x, size).joined("quotient", size), shift=1)


@numpy_rule(np.arctan2)
def _arctan2(y: Any, x: Any) -> Traced:
    z = from_parts(x, y)
    term = only_term(z.cells)
    assert term
    return z.holding(moved_to(term.inputs[1].joined("angle", term.inputs[0]), z.cells), np.finfo(z.dtype).dtype)


@numpy_rule(np.angle)
def _angle(z: Any, deg: bool = False) -> Any:
    real, imaginary = parts(z)
    return _arctan2(imaginary, real) * (180 / np.pi if deg else 1)


NUMPY |= {
    np.sin: lambda x: x.holding(mapping.each_value(x.real_cells, functools.partial(_sine, cosine=False))),
    np.cos: lambda x: x.holding(mapping.each_value(x.real_cells, functools.partial(_sine, cosine=True))),
    np.arctan: lambda x: np.arctan2(x, 1),
    np.conjugate: lambda x: conjugate(x) if is_complex(x) else x,
    np.real: lambda val: part_of(val, "real") if is_complex(val) else val,
    np.imag: lambda val: part_of(val, "imaginary") if is_complex(val) else val * 0,
    "as complex": lambda x: x.copy() if is_complex(x) else from_parts(x, 0),
}


def _fitted(x: Any, size: int) -> Any:
    """Cuts the last axis to a size, or pads it with zeros."""
    missing = size - x.cells.shape[-1]
    return np.pad(x, [*[(0, 0)] * (x.ndim - 1), (0, missing)]) if missing > 0 else x[..., :size]


def _irfft(z: Traced, n: int) -> Any:
    z = _fitted(z, n // 2 + 1)
    real, imaginary = parts(z)
    both: Any = real if _is_zero(imaginary) else np.concatenate([real, imaginary], -1)
    return real.holding(mapping.each_frame(both.cells, -1, lambda term: term.then(InverseFourier, n_fft=n)))


def _ifft(z: Traced, n: int) -> Any:
    """The real part comes from what is symmetric in the spectrum, and the imaginary part from the rest."""
    z, bins = _fitted(z, n), np.arange(n // 2 + 1)
    (re, im), (mirrored_re, mirrored_im) = (parts(z.holding(z.cells[..., own])) for own in (bins, -bins % n))
    even, odd = from_parts(re + mirrored_re, im - mirrored_im), from_parts(im + mirrored_im, mirrored_re - re)
    return from_parts(_irfft(even, n) / 2, _irfft(odd, n) / 2)


def _are_samples(x: Traced) -> bool:
    """Returns whether the last axis holds samples, whose DFT has a stage of its own."""
    rows = x.cells[x.cells >= 0] if x.cells.min() < 0 else x.cells
    is_a_spectrum = any(term.signal.content in ("bins", "bands") for term in terms_of(rows))
    return not is_complex(x) and (not is_a_spectrum or mapping.is_time(x.cells, -1))


def _rfft(x: Traced, n: int) -> Any:
    return spectra.rfft(x, n) if _are_samples(x) else _fft(x, n)[..., : n // 2 + 1]


def _fft(x: Traced, n: int) -> Any:
    if not _are_samples(x):
        return np.conj(_ifft(np.conj(x), n)) * n  # type: ignore[arg-type]
    half = spectra.rfft(x, n)
    return half.holding(np.concatenate([half.cells, conjugate(half).cells[..., (n - 1) // 2 : 0 : -1]], -1))


def _transform(transform: Callable[[Traced, int], Any], *, is_inverse: bool) -> Callable[..., Any]:
    def rule(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None) -> Any:
        x = moved_axis(a, axis, -1)
        n = int(n or (2 * (x.cells.shape[-1] - 1) if transform is _irfft else x.cells.shape[-1]))
        share = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}[norm]
        return np.moveaxis(transform(x, n) * float(n) ** (share if is_inverse else -share), -1, axis)

    return rule


for _name, _own in {"rfft": _rfft, "fft": _fft, "irfft": _irfft, "ifft": _ifft}.items():
    NUMPY[getattr(np.fft, _name)] = _transform(_own, is_inverse=_name.startswith("i"))
