"""Proposals for the rarer filterbanks whose limits least squares can move: SpeechBrain's, TensorFlow's and HTK's.

Ordinary triangles imitate each of them to within a few percent, so these start from the best such imitation.
"""

import itertools
from collections.abc import Iterator

from .fit import Fit
from .frame_proposals import likely_fft_sizes
from .guess import Guess


def banks(guess: Guess, fit: Fit) -> Iterator[Guess]:
    """Yields symmetric triangles, and triangles that leave out the bins next to their limits."""
    if not guess.bands:
        return
    whole = guess.but(skips_first_bin=False, skips_last_bin=False)
    for n_fft, fmin in itertools.product(likely_fft_sizes(guess), {guess.fmin, max(0.0, round(guess.fmin, -1))}):
        other = whole.but(n_fft=n_fft, fmin=fmin, scale="htk")
        yield other.but(triangles="symmetric")
        # Removing each frame's mean can pass for leaving out the first bin.
        for remove_mean in {guess.remove_mean, False}:
            yield other.but(triangles="mel", skips_first_bin=True, remove_mean=remove_mean)
        yield other.but(triangles="mel", skips_first_bin=True, skips_last_bin=True, fmax=round(guess.fmax, -1))
    yield whole.but(triangles="symmetric")
    yield guess.but(skips_first_bin=not guess.skips_first_bin)
    yield guess.but(skips_last_bin=not guess.skips_last_bin)
