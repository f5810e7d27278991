"""Proposals for the rarer filterbanks: symmetric triangles, TensorFlow's first bin, and corners snapped to bins.

Ordinary triangles imitate each of them to within a few percent, so these start from the best such imitation.
"""

import heapq
import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from tflite_mel.ir.framing import enclosing_power_of_two

from .band_proposals import band_counts
from .digit_cost import digits, roundings
from .fit import Fit
from .guess import Guess
from .target import as_good

#: In bins. The smallest crosses a bin's boundary where a limit lies right on it.
_LIMIT_STEPS = np.outer([-1, 1], [1e-4, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2]).ravel().tolist()
_MAX_WALK = 12
_USUAL_COUNTS = (20, 23, 24, 26, 30, 32, 36, 40, 48, 64, 80, 128)


def _fft_sizes(guess: Guess) -> list[int]:
    """The imitation may have settled on a wrong n_fft."""
    enclosing = enclosing_power_of_two(max(2, round(0.95 * guess.span)))
    return list(dict.fromkeys((enclosing, 2 * enclosing, guess.n_fft, guess.length)))


def smooth_banks(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """SpeechBrain's, and that of TensorFlow's Mfcc op. Least squares can move their limits."""
    if not guess.bands:
        return
    for n_fft, fmin in itertools.product(_fft_sizes(guess), {guess.fmin, max(0.0, round(guess.fmin, -1))}):
        other = guess.but(n_fft=n_fft, fmin=fmin, scale="htk")
        yield other.but(triangles="symmetric", skips_first_bin=False)
        yield other.but(triangles="mel", skips_first_bin=True)
    yield guess.but(triangles="symmetric", skips_first_bin=False)
    yield guess.but(skips_first_bin=not guess.skips_first_bin)


def snapped_banks(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """The best few banks with their corners on bins."""
    if not guess.bands:
        return
    error = fit.ranker(guess)
    # In cepstra, the imitation may have settled on a wrong number of bands too.
    counts = {*range(round(0.75 * guess.bands), round(1.25 * guess.bands) + 1), *_USUAL_COUNTS}
    recounted = [other for other in band_counts(guess, fit) if other.bands in counts]
    starts = dict.fromkeys(start for other in (guess, *recounted) for start in _snapped_starts(other, fit))
    for start in heapq.nsmallest(3, starts, key=error):
        if error(start) < 2 * error(guess):
            yield _walked(start, fit)


def snapped_limits(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """What least squares does for the limits of other banks."""
    if guess.is_snapped:
        yield _walked(guess, fit)


def snapped_frames(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """The imitation may have bent the frames to suit it. The libraries that snap their banks keep them plain."""
    if not guess.is_snapped:
        return
    plain = guess.but(first=0.0, periodic=False, remove_mean=False, preemphasis_in_frame=False)
    for window, change in itertools.product(("rectangular", "hamming", "hann"), range(-2, 3)):
        yield plain.but(window=window, last=float(round(guess.last) + change))


def _snapped_starts(guess: Guess, fit: Fit) -> Iterator[Guess]:
    rate = fit.sample_rate
    # Where the imitation's limits lie, as a share of the rate.
    low, high = (hz / 2 / guess.nyquist(rate) for hz in (guess.fmin, guess.fmax))
    if guess.is_snapped:
        low, high = (((guess.snap_size or guess.n_fft + 1) * share - 0.5) / guess.n_fft for share in (low, high))
    for n_fft in _fft_sizes(guess):
        plain = guess.but(n_fft=n_fft, triangles="bins", scale="htk", norm="peak", bank_rate=None)
        # speechpy takes the number of bins for n_fft, so its bands cover only the spectrum's lower half.
        for size in (n_fft + 1, n_fft // 2 + 2) if high < 0.28 else (n_fft + 1,):
            is_speechpy = size != n_fft + 1
            other = plain.but(snap_size=size if is_speechpy else None, keep_peaks=is_speechpy, skips_first_bin=False)
            # Rounding down lowers a corner by half a bin on average.
            fmin, fmax = (max(0.0, (share * n_fft + 0.5) * rate / size) for share in (low, high))
            yield other.but(fmin=fmin, fmax=fmax)
            typed = rate / 2 if fmax > 0.48 * rate else round(fmax, -2)
            lows = (0.0, round(fmin, -1), round(fmin, -2), *[300.0] * is_speechpy)
            yield from (other.but(fmin=hz, fmax=typed) for hz in lows)


def _walked(guess: Guess, fit: Fit) -> Guess:
    """The error falls in steps, one for each corner that reaches its bin, so it has no slope to follow."""
    error = fit.ranker(guess)
    for _ in range(_MAX_WALK):
        best = min(_distinct([guess, *_neighbours(guess, fit)], fit), key=error)
        if best == guess:
            break
        guess = best
    return guess


def _neighbours(guess: Guess, fit: Fit) -> Iterator[Guess]:
    bin_hz = 2 * guess.nyquist(fit.sample_rate) / (guess.snap_size or guess.n_fft + 1)
    yield guess.but(keep_peaks=not guess.keep_peaks)
    if guess.snap_size in (None, guess.n_fft):
        yield guess.but(snap_size=None if guess.snap_size else guess.n_fft)
    lows = [guess.fmin, 0.0, *(round(guess.fmin / step) * step for step in (5.0, 10.0, 25.0))]
    highs = [guess.fmax, *(round(guess.fmax / step) * step for step in (10.0, 50.0, 100.0))]
    yield from (guess.but(fmin=fmin, fmax=fmax) for fmin, fmax in itertools.product(lows, highs))
    # Raising one limit and lowering the other leaves the middle corners where they are.
    for step, (low, high) in itertools.product(_LIMIT_STEPS, ((1, 0), (0, 1), (0.25, -1))):
        yield guess.but(fmin=max(0.0, guess.fmin + low * step * bin_hz), fmax=guess.fmax + high * step * bin_hz)


def _distinct(guesses: Iterable[Guess], fit: Fit) -> list[Guess]:
    """The first of each set that has the same corners."""
    found: dict[tuple[bytes, bool], Guess] = {}
    for guess in guesses:
        edges = guess.mel(fit.sample_rate).edges(fit.sample_rate) / (2 * guess.nyquist(fit.sample_rate))
        found.setdefault((np.floor((guess.snap_size or guess.n_fft + 1) * edges).tobytes(), guess.keep_peaks), guess)
    return list(found.values())


def with_typed_limits(guess: Guess, fit: Fit) -> Guess:
    """Of a snapped bank. All limits that put the corners on the same bins give one bank, so it takes the shortest."""
    nyquist, best = guess.nyquist(fit.sample_rate), fit.error(guess)
    limits = itertools.product((0.0, *roundings(max(guess.fmin, 0.0))), (nyquist, *roundings(guess.fmax)))
    shortest_first = sorted(limits, key=lambda pair: digits(pair[0]) + digits(pair[1]) * (pair[1] != nyquist))
    options = (
        guess.but(fmin=fmin, fmax=fmax, snap_size=size, keep_peaks=keep_peaks)
        for size in dict.fromkeys((None, guess.snap_size))
        for fmin, fmax in shortest_first
        for keep_peaks in dict.fromkeys((False, guess.keep_peaks))
    )
    return next((other for other in options if as_good(fit.error(other), best)), guess)
