"""The features of a long recording from overlapping pieces, equal to those of one run over all of it."""

from collections.abc import Callable, Iterator

import numpy as np

from tflite_mel.samples import pad_to
from tflite_mel.timing import Timing


def _lead_steps(timing: Timing) -> int:
    """A piece's first steps see its padded edge where the recording has samples, so they are dropped."""
    return max(0, -(-(timing.steps.before + timing.history) // timing.steps.hop))


def _steps_inside(timing: Timing, samples: int) -> int:
    """The steps of a piece that see nothing past its end."""
    steps = timing.steps
    clear_of_the_end = 1 + (samples + steps.before - steps.length - timing.lookahead) // steps.hop
    return min(steps.count(samples), clear_of_the_end)


def can_split(timing: Timing, piece_samples: int) -> bool:
    return not timing.whole_clip and _steps_inside(timing, piece_samples) > _lead_steps(timing)


def can_pad_tail(timing: Timing) -> bool:
    """Whether padding the samples here does what the model would have done at the recording's end."""
    return not timing.lookahead and (timing.steps.after <= 0 or not timing.history)


def smallest_useful_piece(timing: Timing) -> int:
    """A length at which the overlap is a small share of the work."""
    return 8 * ((_lead_steps(timing) + 1) * timing.steps.hop + timing.steps.length + timing.lookahead)


def run_in_pieces(
    audio: np.ndarray, timing: Timing, piece_samples: int, run: Callable[[np.ndarray], np.ndarray], *, fixed: bool
) -> np.ndarray:
    total = timing.steps.count(len(audio))
    features = np.empty(0)
    for piece, first, keep in _pieces(audio, timing, piece_samples, fixed):
        part = np.moveaxis(run(piece), timing.time_axis, 0)
        if not features.size:
            shape = list(part.shape[1:])
            shape.insert(timing.time_axis, total)
            features = np.empty(shape, part.dtype)
        np.moveaxis(features, timing.time_axis, 0)[first + keep.start : first + keep.stop] = part[keep]
    return features


def _pieces(audio: np.ndarray, timing: Timing, size: int, fixed: bool) -> Iterator[tuple[np.ndarray, int, slice]]:
    """Each piece, the step at which it starts, and which of its own steps to keep."""
    steps, done = timing.steps, 0
    total = steps.count(len(audio))
    if fixed and steps.after > 0 and steps.pad_mode != "zeros":
        audio = np.pad(audio, (0, steps.after), steps.pad_mode)
    while done < total:
        first = max(0, done - _lead_steps(timing))
        start = first * steps.hop
        # A resizable model gets all that is left in its last piece, so that it pads the true end itself.
        if not fixed and len(audio) - start < size + size // 2:
            piece, stop = audio[start:], total
        else:
            piece, stop = pad_to(audio[start : start + size], size), min(total, first + _steps_inside(timing, size))
        yield piece, first, slice(done - first, stop - first)
        done = stop
