"""The features of a long recording from overlapping pieces, equal to those of one run over all of it."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tflite_mel.audio.samples import pad_to
from tflite_mel.ir.timing import Timing

_PIECE_SAMPLES = 1 << 19
_PIECE_FRAMED_VALUES = 1 << 22


def _lead_steps(timing: Timing) -> int:
    """A piece's first steps see its padded edge where the recording has samples, so they are dropped."""
    return max(0, -(-(timing.steps.before + timing.history) // timing.steps.hop))


def _steps_inside(timing: Timing, samples: int) -> int:
    """The steps of a piece that see nothing past its end."""
    steps = timing.steps
    clear_of_the_end = 1 + (samples + steps.before - steps.length - timing.lookahead) // steps.hop
    return min(steps.count(samples), clear_of_the_end)


def piece_length(timing: Timing) -> int:
    """For a resizable model: its frames take bounded memory, and the overlap is a small share of the work."""
    steps = timing.steps
    overlap = (_lead_steps(timing) + 1) * steps.hop + steps.length + timing.lookahead + max(0, steps.after)
    return max(min(_PIECE_SAMPLES, _PIECE_FRAMED_VALUES * steps.hop // steps.length), 4 * overlap)


def can_split(timing: Timing, size: int, *, fixed: bool) -> bool:
    """Whether pieces of this size can give the same features as one run."""
    # A fixed-length model's last piece is padded here, which must do what the model does at a clip's end.
    can_pad = not timing.lookahead and (timing.steps.after <= 0 or not timing.history)
    is_whole = timing.whole_clip or timing.rounding
    return not is_whole and _steps_inside(timing, size) > _lead_steps(timing) and (can_pad or not fixed)


def run_in_pieces(
    blocks: Iterable[np.ndarray], timing: Timing, size: int, run: Callable[[np.ndarray], np.ndarray], *, fixed: bool
) -> Iterator[np.ndarray]:
    """The features part by part. With `fixed`, `run` takes exactly `size` samples."""
    steps, lead, inside = timing.steps, _lead_steps(timing), _steps_inside(timing, size)
    # Enough is held back that the last piece is never too short, and has samples to mirror.
    reserve = size // 2 + max(0, steps.after)
    held, origin, done = np.empty(0, np.float32), 0, 0

    def start() -> int:
        return max(0, done - lead) * steps.hop - origin

    def part_of(piece: np.ndarray, stop: int) -> np.ndarray:
        first = max(0, done - lead)
        return run(piece).take(range(done - first, stop - first), timing.time_axis)

    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) - start() >= size + reserve:
            stop = max(0, done - lead) + inside
            yield part_of(held[start() : start() + size], stop)
            done = stop
        used = max(0, min(start(), len(held) - reserve))
        held, origin = held[used:], origin + used

    total = steps.count(origin + len(held))
    if fixed and steps.after > 0 and steps.pad_mode != "zeros":
        held = np.pad(held, (0, steps.after), steps.pad_mode)
    while done < total:
        # A resizable model gets all that is left, so that it pads the true end itself.
        stop = min(total, max(0, done - lead) + inside) if fixed else total
        yield part_of(pad_to(held[start() : start() + size], size) if fixed else held[start() :], stop)
        done = stop
