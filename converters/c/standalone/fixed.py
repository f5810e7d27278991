"""Integer arithmetic in 32-bit words, for cores with no FPU. library/fixed_math.c describes the numbers."""

import math
from dataclasses import replace

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.runtime.flatbuffer import TensorInfo

from ..text import block, call, comment, listed, plus
from .arithmetic import Arithmetic, written_over
from .body import Array, Body
from .code import Code
from .fft import Chirp, FftWriter, parts, radices_of

#: As in the library.
_BIAS, _MANTISSA_BITS, _CURVE_POINTS = 256, 30, np.linspace(0, 1, 65)
#: Tables stop a little short of a word's range, so that rounding cannot carry a sum over it.
_FILL = 0.98


def _codes(values: np.ndarray | float, bits: int) -> np.ndarray:
    """Returns the values as whole multiples of 2^-bits."""
    return np.clip(np.rint(np.ldexp(values, bits)), 1 - 2**31, 2**31 - 1).astype(np.int64)


def _bits_to_fill(largest: float, bits: int) -> int:
    """Returns the fraction bits with which `largest` nearly fills a word of `bits` bits."""
    return math.floor(math.log2(_FILL / (largest or 1.0))) + bits


def _parts_of(x: float) -> tuple[int, int]:
    fraction, exponent = math.frexp(x)
    mantissa, exponent = int(fraction * 2**_MANTISSA_BITS), exponent - _MANTISSA_BITS + _BIAS
    if mantissa == -(2 ** (_MANTISSA_BITS - 1)):
        mantissa, exponent = 2 * mantissa, exponent - 1
    return (mantissa, exponent) if mantissa and exponent > 0 else (0, 0)


def _first_half(window: np.ndarray) -> tuple[np.ndarray, int]:
    """Returns what must be stored of a window, and the `mirror` for which the rest is `window[mirror - i]`."""
    for mirror in (len(window), len(window) - 1):
        rest = np.arange(mirror // 2 + 1, len(window))
        if np.all(abs(window[rest] - window[mirror - rest]) <= 1):
            return window[: mirror // 2 + 1], mirror
    return window, 0


def _plus(exponent: int | str, more: int) -> int | str:
    return exponent + more if isinstance(exponent, int) else plus(exponent, more)


class FixedPoint(Arithmetic):
    """Samples and frames are plain words, and everything else a mantissa with an exponent."""

    library = (
        "base", "fixed_math", "bunches", "fixed_bunches", "queues", "fixed_kernels", "fixed_fft", "fft", "micro_fixed",
        "micro_pairs", "microfrontend", "feeding",
    )  # fmt: skip
    word, words_per_value, most_lanes = "int32_t", 2, 1

    def __init__(self, code: Code, waveform: TensorInfo, *, overshoots: bool = False) -> None:
        """Samples that may overshoot full scale, as resampled ones do, keep one more bit free."""
        super().__init__(code, waveform)
        assert waveform.scale and waveform.full_scale
        self.sample_exponent = math.ceil(math.log2(waveform.full_scale * _FILL)) - 29 + overshoots
        self._sample_factor = int(_codes(waveform.scale, -self.sample_exponent))
        # A small core has too few registers for a larger butterfly.
        self.fft = FftWriter(
            code, 4, lambda x: str(_codes(x, 31)), lambda x, bits: [*map(str, _codes(x, 32 - bits))], halves=True
        )

    def number(self, x: float) -> str:
        return "NEW(value){{{}, {}}} /* {:.6g} */".format(*_parts_of(x), x)

    value = number

    def numbers(self, name: str, values: np.ndarray, about: str) -> str:
        return self.code.table("value", name, ("{{{}, {}}}".format(*_parts_of(x)) for x in values), about)

    def words(self, x: float) -> list[str]:
        return [*map(str, _parts_of(x))]

    def operator(self, name: str, a: str, b: str) -> str:
        return call(name, a, b)

    def element(self, x: Array, index: str) -> str:
        item = f"{x}[{index}]"
        return item if x.exponent is None else call("normalized", item, f"{x.exponent} + BIAS")

    def as_values(self, body: Body, x: Array) -> Array:
        if x.exponent is None:
            return x
        values = self.new(body, "values", x.width)
        body.lines.append(f"for (int i = 0; i < {x.width}; i++) {values}[i] = {self.element(x, 'i')};")
        body.release(x)
        return values

    def _as_words(self, body: Body, x: Array, room: int = 0) -> Array:
        if x.exponent is not None:
            return x
        words = body.array("words", "word", x.width, max(x.width, room), body.name("exponent"))
        body.lines.append(f"const int {words.exponent} = {call('to_words', words, x, x.width)};")
        body.release(x)
        return words

    def _new_words(self, body: Body, about: str, x: Array, room: int) -> Array:
        def new() -> Array:
            return body.array(about, "word", x.width, max(x.width, room), x.exponent)

        return written_over(body, x, new) if len(x.slots) >= room else new()

    def emphasize(self, body: Body, frame: Array, op: ops.FramePreemphasis, room: int) -> Array:
        frame = self._as_words(body, frame, room)
        assert frame.exponent is not None
        result, bits = self._new_words(body, "emphasized", frame, room), (frame.width - 1).bit_length()
        share = _codes(2**bits / frame.width, 30) * op.remove_mean
        body.call("emphasize", result, frame, frame.width, bits, share, _codes(op.coefficient, 31))
        body.release(frame)
        return replace(result, exponent=_plus(frame.exponent, 2))

    def preemphasize(self, body: Body, pair: Array, op: ops.SignalPreemphasis, first: tuple[str, str]) -> Array:
        is_first, queue = first
        if op.extrapolates and pair.exponent is None:
            body.lines.append(block(f"if ({is_first})", _mirrored_start(pair, queue, self, op.coefficient)))
        extrapolates_words, pair = op.extrapolates and pair.exponent is not None, self._as_words(body, pair)
        assert pair.exponent is not None
        result = body.array("emphasized", "word", 1, 1, _plus(pair.exponent, 2))
        body.lines.append(f"{result}[0] = emphasized({pair}[1], {pair}[0], {_codes(op.coefficient, 31)});")
        if extrapolates_words:
            body.lines.append(f"if ({is_first}) {result}[0] = 3 * ({queue}[0] >> 2) - ({queue}[1] >> 2);")
        body.release(pair)
        return result

    def multiply(self, body: Body, x: Array, matrix: np.ndarray, about: str) -> Array:
        x = self.as_values(body, x)
        product = self.new(body, about, matrix.shape[1])
        if product.width == 1 and len(matrix) < 2**16 and len(np.unique(matrix[matrix != 0])) > 1:
            body.call("weighted_sum", product, x, len(matrix), *self.taps(matrix.ravel(), about))
        else:
            bits = _bits_to_fill(float(abs(matrix).sum(0).max()), 31)
            runs, codes = self.runs(_codes(matrix, bits), about)
            weights = self.code.table("int32_t", "weights", codes, f"For {about}, in steps of 2^{-bits}.")
            body.call("multiply_banded", product, x, product.width, runs, weights, 32 - bits, int(matrix.min() < 0))
        body.release(x)
        return product

    def taps(self, values: np.ndarray, about: str) -> list[object]:
        bits = _bits_to_fill(float(abs(values).max()), 31)
        table = self.code.table("int32_t", "taps", _codes(values, bits), f"For {about}, in steps of 2^{-bits}.")
        return [table, 32 - bits]

    def power_spectrum(self, body: Body, frame: Array, window: np.ndarray, n_fft: int) -> Array:
        frame, is_paired = self._as_words(body, frame, self.frame_room(n_fft)), n_fft % 2 == 0
        size, bits = n_fft >> is_paired, _bits_to_fill(float(abs(window).max()), 31)
        chirp = None if radices_of(size, self.fft.largest_radix) else Chirp(size)
        halvings = 2 * self.fft.halvings(chirp.padded) if chirp else self.fft.halvings(size)
        assert frame.exponent is not None
        exponent = body.name("exponent")
        body.lines.append(f"int {exponent} = {_plus(frame.exponent, 32 - bits + halvings)};")

        words, (stored, mirror) = 2 * (chirp.padded if chirp else size), _first_half(_codes(window, bits))
        table = self.code.table("int32_t", "window", stored, f"The window, in steps of 2^{-bits}.")
        x = self._new_words(body, "windowed", frame, words) if is_paired else body.array("odd", "word", words, words)
        windowing = call("apply_window", x, frame, table, len(stored), mirror, frame.width, 2 - is_paired, words)
        body.lines.append(f"{exponent} += {windowing};")
        body.release(frame)

        def rotate(z: str, factors: np.ndarray, about: str) -> None:
            bits = _bits_to_fill(float(abs(factors).max()), 31)
            table = self.code.table("int32_t", "chirp", _codes(parts(factors), bits), about)
            body.lines.append(f"{exponent} += {_plus(call('rotate_all', z, table, len(factors)), 32 - bits)};")

        def refilling_fft(body: Body, x: Array, size: int) -> Array:
            z = body.array("bins", "phasor", size, 2 * size)
            body.lines.append(f"{exponent} += {call(self.fft.refilling_function(size), z, f'(const phasor *){x}')};")
            body.release(x)
            return z

        # A chirp spreads a loud tone over all the bins, and an odd size or a short frame leaves most words zero.
        # Dividing by the size would then leave too few bits for quiet speech beside that tone.
        fft = refilling_fft if chirp or not is_paired or 2 * frame.width < n_fft else self._fft
        z = self._by_chirp(body, x, chirp, rotate, fft) if chirp else fft(body, x, size)
        return self._power(body, z, n_fft, exponent)

    def definitions(self, text: str) -> list[str]:
        curves = {
            "square_roots[2][65]": ("From 1 to 2, and from 2 to 4", np.sqrt(np.outer([1, 2], 1 + _CURVE_POINTS))),
            "logarithms[65]": ("From 1 to 2", np.log1p(_CURVE_POINTS)),
            "powers_of_two[65]": ("From 0 to 1", np.exp2(_CURVE_POINTS)),
        }
        found = [f"#define SAMPLE_FACTOR {self._sample_factor}"]
        for declarator, (span, curve) in curves.items():
            if declarator.partition("[")[0] in text:
                rows = [listed(map(str, row)) for row in np.atleast_2d(_codes(curve, 29))]
                items = rows[0] if curve.ndim == 1 else "\n".join(f"  {{\n{row}\n  }}," for row in rows)
                found.append(
                    f"{comment(f'{span}, in steps of 2^-29.')}\nstatic const int32_t {declarator} = {{\n{items}\n}};"
                )
        return found


def _mirrored_start(pair: Array, queue: str, numbers: FixedPoint, coefficient: float) -> list[str]:
    """Puts the sample before the clip from which pre-emphasis gives `3 x[0] - x[1]`."""
    ahead = call("subtract", "second", call("add", f"{pair}[1]", f"{pair}[1]"))
    return [
        "value second;",
        f"memcpy(&second, {queue} + 2, sizeof second);",
        f"{pair}[0] = {call('multiply', ahead, numbers.number(1 / coefficient))};",
    ]
