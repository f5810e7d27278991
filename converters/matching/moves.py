"""The changes that least squares cannot make: another choice, a whole number, or a jump over a ridge."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from tflite_mel.constants.mel import band_edges, to_hz, to_mel

from .fit import Fit
from .guess import DEFAULT_RATES, NO_KNEE, WINDOW_PARAMETERS, Guess, window_width

Move = Callable[[Guess, Fit], Iterator[Guess]]
_WINDOWS = (
    "hann",
    "hamming",
    "povey",
    "blackman",
    "blackman_harris",
    "nuttall",
    "flattop",
    "bartlett",
    "sine",
    "cosine",
    "rectangular",
)
_NORMS = ("peak", "area", "sum")


def hops(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """Each keeps the middle frame where it is."""
    for change in (-3, -2, -1, 1, 2, 3):
        yield guess.but(hop=guess.hop + change).moved(-change * float(fit.frames.mean()))


def spans(guess: Guess, fit: Fit) -> Iterator[Guess]:
    for factor, shift in itertools.product((0.35, 0.5, 0.7, 1, 1.4, 2, 3), (-0.12, 0, 0.12)):
        yield guess.with_span(guess.span * factor).moved(shift * guess.span)


def band_limits(guess: Guess, fit: Fit) -> Iterator[Guess]:
    if not guess.bands:
        return
    nyquist = guess.nyquist(fit.sample_rate)
    lows = nyquist / 8000 * np.array([0, 30, 70, 130]) if nyquist < 4000 else (0, 30, 70, 130, 200, 300, 500)
    for scale, fmin, fmax in itertools.product(("htk", "slaney"), lows, nyquist * np.geomspace(0.15, 1, 18)):
        if fmin < fmax / 2:
            yield guess.but(scale=scale, fmin=float(fmin), fmax=float(fmax))


def nearby_limits(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """A voice's harmonics make ridges about a band apart."""
    if not guess.bands:
        return
    mel = guess.mel(fit.sample_rate)
    low, high = to_mel(band_edges(mel, fit.sample_rate)[[0, -1]], guess.scale)
    steps = (high - low) / (guess.bands + 1) * np.array([-3, -2, -1, -0.5, 0, 0.5, 1, 2, 3])
    for fmin, fmax in itertools.product(to_hz(low + steps, guess.scale), to_hz(high + steps, guess.scale)):
        yield guess.but(fmin=float(fmin), fmax=float(fmax))


def band_counts(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """Cepstra hide how many bands there were. Each count keeps the range that the DCT spans."""
    if not (guess.mfcc and guess.bands):
        return
    edges = to_mel(band_edges(guess.mel(fit.sample_rate), fit.sample_rate), guess.scale)
    low, high = edges[:2].mean(), edges[-2:].mean()
    for count in {*range(8, 131), *range(guess.bands - 8, guess.bands + 9), fit.width, 160, 192, 229, 256}:
        if count >= fit.width:
            half = (high - low) / count / 2
            fmin, fmax = to_hz(np.array([low - half, high + half]), guess.scale).tolist()
            yield guess.but(bands=count, fmin=fmin, fmax=fmax)


def band_counts_at_other_power(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """In cepstra, the magnitude in fewer bands can pass for the power in more."""
    return band_counts(guess.but(power=3 - guess.power), fit)


def choices(guess: Guess, fit: Fit) -> Iterator[Guess]:
    yield guess.but(power=3 - guess.power)
    yield guess.but(periodic=not guess.periodic)
    yield guess.but(remove_mean=not guess.remove_mean)
    yield guess.but(preemphasis_in_frame=not guess.preemphasis_in_frame)
    yield guess.but(preemphasis=0.97 if guess.preemphasis < 0.5 else 0.0)
    yield guess.but(preemphasis=0.97, preemphasis_in_frame=True, remove_mean=True, periodic=False)
    yield guess.but(preemphasis=0.0)
    if guess.bands:
        yield guess.but(scale="htk" if guess.scale == "slaney" else "slaney")
        yield guess.but(triangles="hz" if guess.triangles == "mel" else "mel")
        if guess.n_fft % 2:
            yield guess.but(stretched=not guess.stretched)


def usual_banks(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """A wrong n_fft or band limit can make up for a wrong kind of triangle, so they change together."""
    if not guess.bands:
        return
    sizes = {guess.n_fft, guess.length, 1 << round(math.log2(guess.n_fft))}
    for n_fft, (scale, triangles) in itertools.product(sizes, (("htk", "mel"), ("htk", "hz"), ("slaney", "hz"))):
        for fmin in {guess.fmin, round(guess.fmin, -1)}:
            yield guess.but(n_fft=n_fft, scale=scale, triangles=triangles, fmin=fmin)


def bank_rates(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """Code that forgets to pass the rate gets its library's. Each keeps the bins that the bands span, or takes all."""
    if not guess.bands:
        return
    for rate, scale in itertools.product((fit.sample_rate, *DEFAULT_RATES), ("htk", "slaney")):
        if (ratio := rate / 2 / guess.nyquist(fit.sample_rate)) != 1:
            other = guess.but(bank_rate=None if rate == fit.sample_rate else rate, scale=scale)
            yield other.but(fmin=0.0, fmax=rate / 2)
            if not other.bank_rate or guess.fmax < 0.98 * guess.nyquist(fit.sample_rate):
                yield other.but(fmin=guess.fmin * ratio, fmax=guess.fmax * ratio)


def energies(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """Kaldi's energy replaces the first coefficient, or comes before the first band."""
    if not guess.bands or fit.width < 3 or not np.ptp(fit.target.table[:, 0]):
        return
    for energy, in_frame in itertools.product((None, "raw", "windowed"), (True, False)):
        if energy == guess.energy:
            continue
        other = guess.but(energy=energy, preemphasis_in_frame=in_frame)
        if not guess.mfcc and bool(energy) != bool(guess.energy):
            edges = to_mel(band_edges(guess.mel(fit.sample_rate), fit.sample_rate), guess.scale)
            low = edges[1] if energy else 2 * edges[0] - edges[1]
            other = other.but(bands=fit.width - bool(energy), fmin=float(to_hz(low, guess.scale)))
        yield other


def knees(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """With the norm and the pre-emphasis, since they decide which cells reach a knee."""
    norms = _NORMS if guess.bands else [guess.norm]
    for norm, preemphasis in itertools.product(norms, {guess.preemphasis, 0.97 if guess.preemphasis < 0.5 else 0.0}):
        plain = guess.but(norm=norm, preemphasis=preemphasis)
        without = plain.but(offset_db=NO_KNEE, floor_db=NO_KNEE)
        offsets = (without.but(offset_db=float(level)) for level in range(-150, 30, 8))
        floors = (without.but(floor_db=float(level)) for level in range(-150, -20, 8))
        yield from (min([plain, without, *offsets], key=fit.error), min(floors, key=fit.error))


def second_knee(guess: Guess, fit: Fit) -> Iterator[Guess]:
    for name, level in itertools.product(("offset_db", "floor_db"), (NO_KNEE, *range(-260, -20, 6))):
        yield guess.but(**{name: float(level)})


def _as_wide(guess: Guess, kind: str, parameter: float = 0.0) -> Guess:
    width = guess.span * window_width(guess.window, guess.window_parameter)
    return guess.but(window=kind, window_parameter=parameter).with_span(width / window_width(kind, parameter))


def windows(guess: Guess, fit: Fit) -> Iterator[Guess]:
    return (_as_wide(guess, kind) for kind in _WINDOWS)


def shaped_windows(guess: Guess, fit: Fit) -> Iterator[Guess]:
    return (_as_wide(guess, kind, value) for kind, values in WINDOW_PARAMETERS.items() for value in values)


def usual_frames(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """Weak bands hold what leaks past a window's ends, which is right only at the very sample.

    Least squares cannot feel its way there, so the lengths and starts that libraries use are tried outright.
    """
    usual = np.array(_usual_lengths(fit.sample_rate))
    for other in dict.fromkeys([guess, *windows(guess, fit)]):
        lengths = {*usual[np.argsort(abs(usual - other.span))[:4]].tolist(), round(other.span), round(other.span) + 1}
        if abs(2 * guess.centre / other.span - 1) < 0.15:
            lengths |= {round(2 * guess.centre) + change for change in (-1, 0, 1, 2)}
        for length, periodic in itertools.product(lengths, (True, False)):
            yield from _placed(other.but(periodic=periodic), length, reach=0.03)


def leaky_frames(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """Windows that end in a step leak so much that even their rough length is hidden."""
    for window, length in itertools.product(("rectangular", "hamming"), _usual_lengths(fit.sample_rate)):
        if 0.35 < length / guess.span < 1.6:
            n_fft = 1 << (length - 1).bit_length() if guess.bands else guess.n_fft
            other = guess.but(window=window, window_parameter=0.0, periodic=False, n_fft=n_fft)
            for preemphasis in {guess.preemphasis, 0.97}:
                yield from _placed(other.but(preemphasis=preemphasis), length, reach=0.3)


def leaky_frames_at_other_hops(guess: Guess, fit: Fit) -> Iterator[Guess]:
    if guess.window in ("rectangular", "hamming"):
        for change in (0, -1, 1):
            yield from leaky_frames(guess.but(hop=guess.hop + change), fit)
    else:
        yield from leaky_frames(guess, fit)


def _placed(guess: Guess, length: int, *, reach: float) -> Iterator[Guess]:
    """At each start that a library would give it, if that is within `reach` lengths of the present one."""
    margins = {
        (n_fft - length) // 2 - shift
        for n_fft in (guess.n_fft, 1 << (length - 1).bit_length())
        for shift in (0, n_fft // 2)
    }
    for first in {0, -(length // 2), guess.hop // 2 - length // 2, (guess.hop - length) // 2, *margins}:
        if abs(first + length / 2 - guess.centre) <= reach * length + 1:
            yield guess.but(first=float(first), last=float(first + length - (not guess.periodic)))


def _usual_lengths(sample_rate: int) -> list[int]:
    return sorted({int(sample_rate * ms / 1000) for ms in range(4, 129)} | {1 << bits for bits in range(6, 14)})


def window_ends(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """Each end at its own best sample nearby."""
    here = guess.but(first=float(round(guess.first)), last=float(round(guess.last)))
    reach = int(np.clip(guess.span / 16, 8, 64))

    def best(end: str) -> list[float]:
        samples = (getattr(here, end) + np.arange(-reach, reach + 1)).tolist()
        return [getattr(here, end), *sorted(samples, key=lambda sample: fit.error(here.but(**{end: sample})))[:3]]

    for first, last in itertools.product(best("first"), best("last")):
        yield from (here.but(first=first, last=last, periodic=periodic) for periodic in (True, False))


def fft_sizes(guess: Guess, fit: Fit) -> Iterator[Guess]:
    if not guess.bands:
        yield guess.but(n_fft=guess.n_fft ^ 1)
        return
    enclosing = 1 << (max(2, round(0.8 * guess.span)) - 1).bit_length()
    # A window that starts late may be centred in n_fft.
    around = max(guess.length, guess.length + 2 * round(guess.first))
    yield from (guess.but(n_fft=n_fft) for n_fft in (enclosing, 2 * enclosing, 4 * enclosing, around, around + 1))
    yield guess.but(n_fft=guess.length)
    for n_fft in range(guess.n_fft - 6, guess.n_fft + 7):
        yield from (guess.but(n_fft=n_fft, stretched=stretched) for stretched in {False, n_fft % 2 == 1})


def odd_fft_sizes(guess: Guess, fit: Fit) -> Iterator[Guess]:
    if guess.bands:
        sizes = np.unique((guess.span * np.geomspace(0.95, 2.2, 500)).round().astype(int)).tolist()
        # Bands that sum to 1 hide how the bins fall in them, so that norm wins while n_fft is wrong.
        norms = _NORMS if guess.norm == "sum" else [guess.norm]
        yield from (guess.but(n_fft=n_fft, norm=norm) for n_fft in sizes for norm in norms)


def restarts(guess: Guess) -> Iterator[Guess]:
    """Several wrong values can prop each other up. These keep the band range and the place, and forget the rest."""
    if not guess.per_band:
        yield guess.but(per_band=True)
    plain = _as_wide(guess, "hann").but(preemphasis=0.0, remove_mean=False, norm="peak", floor_db=NO_KNEE)
    if guess.bands:
        plain = plain.but(n_fft=1 << round(0.95 * plain.span).bit_length())
    yield plain
