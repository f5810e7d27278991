"""Float arithmetic, with one frame in each SIMD lane."""

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.runtime.flatbuffer import TensorInfo

from ..text import call, float_literal
from .arithmetic import Arithmetic, written_over
from .body import Array, Body
from .code import Code
from .fft import Chirp, FftWriter, parts, radices_of

_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}


class Floats(Arithmetic):
    """A value is a float, or a vector of them."""

    library = (
        "base", "lanes", "bunches", "queues", "float_math", "float_bunches", "float_kernels", "float_fft", "fft",
        "micro_float", "micro_pairs", "microfrontend", "feeding",
    )  # fmt: skip
    word, words_per_value, most_lanes = "float", 1, 16
    # Helium has no square root, and Newton's method takes more instructions than four scalar roots.
    bunch_functions = Arithmetic.bunch_functions - {"square_root"}

    def __init__(self, code: Code, waveform: TensorInfo) -> None:
        super().__init__(code, waveform)
        self.fft = FftWriter(code, 8, float_literal, lambda factors, _: [*map(float_literal, factors)], halves=False)

    def number(self, x: float) -> str:
        return float_literal(x)

    def value(self, x: float) -> str:
        return call("splat", float_literal(x))

    def numbers(self, name: str, values: np.ndarray, about: str) -> str:
        return self.code.table("float", name, map(float_literal, values), about)

    def words(self, x: float) -> list[str]:
        return [float_literal(x)]

    def operator(self, name: str, a: str, b: str) -> str:
        return f"{a} {_SIGNS[name]} {b}".replace("+ -", "- ")

    def emphasize(self, body: Body, frame: Array, op: ops.FramePreemphasis, room: int) -> Array:
        def new() -> Array:
            return self.new(body, "emphasized", frame.width, room)

        result = written_over(body, frame, new) if len(frame.slots) >= room else new()
        body.call("emphasize", result, frame, frame.width, int(op.remove_mean), *_shares(op.coefficient))
        body.release(frame)
        return result

    def preemphasize(self, body: Body, pair: Array, op: ops.SignalPreemphasis, first: tuple[str, str]) -> Array:
        result, (is_first, queue) = self.new(body, "emphasized", 1), first
        emphasized = call("emphasized", f"{pair}[1]", f"{pair}[0]", self.value(0), *_shares(op.coefficient))
        body.lines.append(f"{result}[0] = {emphasized};")
        if op.extrapolates:
            body.lines.append(f"if ({is_first}) LANE({result}[0], 0) = 3.0f * {queue}[0] - {queue}[1];")
        body.release(pair)
        return result

    def multiply(self, body: Body, x: Array, matrix: np.ndarray, about: str) -> Array:
        rows, columns = matrix.shape
        if columns >= 4 and np.count_nonzero(matrix) > matrix.size / 2:
            padded = np.pad(matrix, [(0, 0), (0, -columns % 4)])
            weights = self.numbers("weights", padded.reshape(rows, -1, 4).swapaxes(0, 1).ravel(), f"For {about}.")
            product = self.new(body, about, columns, padded.shape[1])
            body.call("multiply_dense", product, x, rows, padded.shape[1], weights)
        else:
            runs, values = self.runs(matrix, about)
            product = self.new(body, about, columns)
            body.call("multiply_banded", product, x, columns, runs, self.numbers("weights", values, f"For {about}."))
        body.release(x)
        return product

    def taps(self, values: np.ndarray, about: str) -> list[object]:
        return [self.numbers("taps", values, f"For {about}.")]

    def power_spectrum(self, body: Body, frame: Array, window: np.ndarray, n_fft: int) -> Array:
        is_paired = n_fft % 2 == 0
        size, about = n_fft >> is_paired, f"The window{', at half its height' * is_paired}."
        window = window / (1 + is_paired)
        chirp = None if radices_of(size, self.fft.largest_radix) else Chirp(size)
        if is_paired and not chirp and len(frame.slots) >= n_fft:
            if zeros := n_fft - frame.width:
                body.call("clear_words", f"{frame} + {frame.width}", f"{zeros} * LANES")
            table = self.numbers("window", np.pad(window, (0, zeros)), about)
            return self._power(body, self._fft(body, frame, size, table), n_fft)

        x = self.new(body, "windowed", 2 * (chirp.padded if chirp else size))
        body.call("apply_window", x, frame, self.numbers("window", window, about), frame.width, 2 - is_paired, x.width)
        body.release(frame)

        def rotate(z: str, factors: np.ndarray, about: str) -> None:
            body.call("rotate_all", z, self.numbers("chirp", parts(factors), about), len(factors))

        z = self._by_chirp(body, x, chirp, rotate, self._fft) if chirp else self._fft(body, x, size)
        return self._power(body, z, n_fft)


def _shares(coefficient: float) -> tuple[str, str]:
    return float_literal(coefficient), float_literal(1 - coefficient)
