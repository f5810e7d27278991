"""From an alignment to the guess that explains the features best."""

from collections.abc import Callable, Iterator

import numpy as np

from . import band_moves, frame_moves
from .defaults import library_defaults
from .fit import ENDS, Fit
from .guess import Guess

#: About what rounding to float32 leaves.
EXACT = 1e-5
#: A change that least squares cannot make: another choice, a whole number, or a jump over a ridge.
Move = Callable[[Guess, Fit], Iterator[Guess]]
Pin = Callable[[Guess], Guess]

# Each move, and how many of its best proposals to refine.
_ROUGH = (
    (band_moves.band_limits, 0),
    (frame_moves.spans, 0),
    (frame_moves.leaky_frames, 0),
    (band_moves.knees, 0),
    (band_moves.band_limits, 3),
)
_USUAL = (
    (frame_moves.hops, 1),
    (band_moves.bank_rates, 1),
    (band_moves.choices, 3),
    (band_moves.energies, 1),
    (band_moves.knees, 3),
    (frame_moves.windows, 2),
    (frame_moves.usual_frames, 2),
    (band_moves.band_counts, 3),
    (frame_moves.fft_sizes, 2),
    (band_moves.usual_banks, 2),
    (band_moves.choices, 2),
)
_UNUSUAL = (
    (band_moves.band_counts_at_other_power, 4),
    (frame_moves.kaldi_frames, 2),
    (frame_moves.filled_frames, 2),
    (frame_moves.window_ends, 2),
    (frame_moves.shaped_windows, 2),
    (band_moves.second_knee, 2),
    (band_moves.choices, 10),
    (frame_moves.odd_fft_sizes, 3),
    (frame_moves.leaky_frames_at_other_hops, 2),
    (band_moves.nearby_limits, 3),
    (frame_moves.windows, 10),
    (band_moves.knees, 12),
    (band_moves.band_counts, 10),
    (frame_moves.far_ends, 4),
)
_ROUNDS = 12


class Descent:
    def __init__(self, audio: np.ndarray, sample_rate: int, table: np.ndarray, start: Guess, pin: Pin) -> None:
        self._data, self._pin = (audio, sample_rate, table), pin
        self.guess = pin(start)
        self._choose_frames()

    def get_near(self) -> None:
        for move, refine in _ROUGH:
            self._try(move, refine, predict=False)
        self._try(library_defaults, 2, predict=False)

    def rests(self) -> Iterator[Guess]:
        """Goes on, and gives its guess wherever the usual moves get no further."""
        for _ in range(_ROUNDS):
            self._choose_frames()
            before = self.error
            for move, refine in _USUAL:
                self._try(move, refine)
            if EXACT < self.error < 0.7 * before:
                continue
            yield self.guess
            for move, refine in _UNUSUAL:
                if self.error > 0.7 * before:
                    self._try(move, refine)
            if self.error < EXACT or self.error > 0.97 * before:
                break
        yield self.guess

    def _choose_frames(self) -> None:
        self.fit = Fit(*self._data, self.guess)
        self.error = self.fit.error(self.guess)

    def _refined(self, guess: Guess, steps: int) -> Guess:
        # The ends' ripples would hold back every other number, so those move alone as well.
        if not (guess.first.is_integer() and guess.last.is_integer() and steps < 12):
            guess = self.fit.refined(guess, steps=steps)
        return self._pin(self.fit.refined(guess, ENDS, steps=steps))

    def _try(self, move: Move, refine: int, *, predict: bool = True) -> None:
        if self.error < EXACT:
            return
        proposals = [
            other for other in dict.fromkeys(map(self._pin, move(self.guess, self.fit))) if other != self.guess
        ]
        if not proposals:
            return
        ranked = sorted(proposals, key=self.fit.ranker(self.guess) if predict else self.fit.error)
        tried = [self._refined(other, 6) for other in ranked[:refine]] or ranked[:1]
        best = min(tried, key=self.fit.error)
        if self.fit.error(best) < self.error * 0.995:
            self.guess = self._refined(best, 12) if refine else best
            self.error = self.fit.error(self.guess)
