"""A complex FFT of any size whose factors are small: one pass for each factor, in place after the first."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..text import block, call, plus
from .butterflies import Butterfly
from .code import Code

#: A butterfly's code grows with the square of its size, so a larger prime goes by Bluestein's convolution.
_PRIMES = (13, 11, 7, 5, 3)


def radices_of(size: int, largest: int) -> list[int] | None:
    """Returns the size's radices, with powers of two up to `largest`, or None if it has a large prime factor."""
    radices: list[int] = []
    for radix in (largest, *_PRIMES, 4, 2):
        while size % radix == 0:
            radices, size = [*radices, radix], size // radix
    if radices[-1:] == [2] and radices[0] == 8:
        radices = [*radices[1:-1], 4, 4]
    # The first pass has no twiddles, so the largest radix saves the most there.
    return sorted(radices or [1], reverse=True) if size == 1 else None


def roots(numerators: np.ndarray, size: int) -> np.ndarray:
    """Returns `exp(-2 pi i n / size)`, with exact zeros."""
    return np.exp(-2j * np.pi * (numerators % size) / size).round(15)


def parts(numbers: np.ndarray) -> np.ndarray:
    """Returns each number's real part, followed by its imaginary part."""
    return np.stack([numbers.real, numbers.imag], -1).ravel()


def _in_pairs(bins: list[str]) -> list[tuple[int, str]]:
    """Numbers the bins, and puts those that share operands side by side, which frees their registers sooner."""
    half = len(bins) if len(bins) % 2 else len(bins) // 2
    return sorted(enumerate(bins), key=lambda item: item[0] % half)


def _for_phasors(length: int | str, lines: list[str]) -> str:
    """Returns a loop that takes `length` butterflies, as many at a time as the processor can."""
    count = f"const int count = left_from(2 * i, 2 * {length});"
    return block(f"for (int i = 0; i < {length}; i += PHASORS)", [count, *lines])


@dataclass(frozen=True)
class Chirp:
    """Bluestein's method writes a DFT as a convolution with a chirp, which an FFT of a convenient size can do."""

    size: int

    @property
    def padded(self) -> int:
        """The size of that FFT."""
        least = 2 * self.size - 1
        return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in (1, 3, 5))

    def factors(self) -> np.ndarray:
        """Returns what the input and the result are multiplied by."""
        return roots(np.arange(self.size) ** 2, 2 * self.size)

    def spectrum(self) -> np.ndarray:
        """Returns what the convolution multiplies by, with the inverse FFT's division."""
        chirp, kernel = self.factors().conj(), np.zeros(self.padded, complex)
        kernel[: self.size], kernel[: -self.size : -1] = chirp, chirp[1:]
        return np.fft.fft(kernel) / self.padded


@dataclass(frozen=True)
class FftWriter:
    """Writes FFT functions in one kind of arithmetic."""

    code: Code
    largest_radix: int
    #: Writes a constant of a butterfly.
    factor: Callable[[float], str]
    #: Writes twiddles, for a pass that halves its values so many times.
    twiddles: Callable[[np.ndarray, int], list[str]]
    #: Whether the passes divide by the size, as integers must.
    halves: bool

    def halvings(self, size: int) -> int:
        """Returns how often an FFT of this size halves its values."""
        return (size - 1).bit_length() * self.halves

    def function(self, size: int, window: str | None = None) -> str:
        """Writes an FFT and returns its name. Its input holds phasors or, with a window, pairs of samples."""
        radices = radices_of(size, self.largest_radix)
        assert radices
        lines = [self._first_pass(size, radices, window), *self._later_passes(size, radices)]
        parameters = f"phasor *RESTRICT z, const {'value' if window else 'phasor'} *RESTRICT x"
        about = f"An FFT of {size} points, by decimation in time: {' x '.join(map(str, radices))}."
        return self.code.function("KERNEL void", "fft", parameters, lines, about)

    def refilling_function(self, size: int) -> str:
        """Writes an FFT that shifts its integers up between passes. That function returns the change of exponent."""
        radices = radices_of(size, self.largest_radix)
        assert radices
        lines = ["int exponent = 0;", self._first_pass(size, radices, None)]
        for later in self._later_passes(size, radices):
            lines += [f"exponent += {call('refill', 'z', size)};", later]
        parameters = "phasor *RESTRICT z, const phasor *RESTRICT x"
        about = f"An FFT of {size} points, with a new gain for each pass: {' x '.join(map(str, radices))}."
        return self.code.function("static int", "fft", parameters, [*lines, "return exponent;"], about)

    def _first_pass(self, size: int, radices: list[int], window: str | None) -> str:
        radix, starts, stride = radices[0], np.zeros(1, int), 1
        for later in reversed(radices[1:]):
            starts, stride = np.add.outer(starts, stride * np.arange(later)).ravel(), stride * later
        about = "Where each butterfly of an FFT's first pass writes."
        order = self.code.table("uint16_t", "order", np.argsort(starts), about)
        butterfly = Butterfly(self.factor)
        places = [plus("i", leg * stride) for leg in range(radix)]
        legs = [
            call("windowed_pairs", "x", window, at, "count") if window else call("load_bunch", f"x + {at}", "count")
            for at in places
        ]
        bins = butterfly.dft([self._reduced(leg, self.halvings(radix)) for leg in legs])
        stores = [
            f"{call('scatter_phasors', plus('z', k), f'{order} + i', radix, z, 'count')};" for k, z in _in_pairs(bins)
        ]
        return _for_phasors(stride, [*butterfly.lines, *stores])

    def _later_passes(self, size: int, radices: list[int]) -> Iterator[str]:
        span = radices[0]
        for radix in radices[1:]:
            bits = self.halvings(span * radix) - self.halvings(span)
            turns = np.outer(np.arange(1, radix), np.arange(span))
            factors = parts(roots(turns.T if self.halves else turns, span * radix))
            about = f"The twiddles that join {radix} DFTs of {span} points."
            table = self.code.table("coefficient", "twiddles", self.twiddles(factors, bits), about)
            yield f"{call(self._pass(radix, bits), 'z', size, span, table)};"
            span *= radix

    def _pass(self, radix: int, bits: int) -> str:
        butterfly = Butterfly(self.factor)
        first, *others = (call("load_bunch", f"x + {leg} * span", "count") for leg in range(radix))
        # Floats have a row of twiddles for each leg, which Helium loads whole. It must gather integers in any case, so
        # theirs lie together for each butterfly, which takes fewer pointers.
        stride = 2 * (radix - 1) if self.halves else 2
        rows = [plus("w", 2 * row) if self.halves else f"w + {2 * row} * span" for row in range(radix - 1)]
        legs = [call("twiddled", x, w, *[stride] * self.halves, "count") for x, w in zip(others, rows, strict=True)]
        bins = butterfly.dft([self._reduced(first, bits), *legs])
        stores = [f"{call('store_bunch', f'x + {k} * span', z, 'count')};" for k, z in _in_pairs(bins)]
        walk = f"for (int i = 0; i < span; i += PHASORS, x += PHASORS, w += {stride} * PHASORS)"
        inner = block(walk, ["const int count = left_from(2 * i, 2 * span);", *butterfly.lines, *stores])
        head = f"for (const phasor *const end = z + size; z != end; z += {radix} * span)"
        lines = [block(head, ["const coefficient *w = twiddles;", "phasor *x = z;", inner])]
        about = f"Joins each {radix} neighbouring DFTs of `span` points into one."
        parameters = "phasor *z, int size, int span, const coefficient *twiddles"
        return self.code.function("FFT_PASS void", f"radix_{radix}_pass", parameters, lines, about)

    def _reduced(self, z: str, bits: int) -> str:
        return call("reduced", z, bits) if bits else z
