"""Mirrors the ends of a clip inside a stream's buffer of samples, with no op that gathers."""

from dataclasses import replace

import numpy as np

from tflite_mel.ir import stream_ops

from ..builder import Tensor
from . import counts
from .int16_builder import Int16Builder
from .values import Counts, Samples

#: A shift is made in rounds, each of which chooses among this many. More would take fewer ops, but more memory.
_CHOICES = 8


def mirrored(g: Int16Builder, op: stream_ops.Mirror, buffer: Samples, first: Counts, last: Counts) -> Samples | None:
    """Returns the buffer with a reflection in the place of the samples before `first` and after `last`."""
    if not buffer.rest:
        return None
    length = buffer.x.shape[1]
    places, margin = np.arange(length), int(op.repeats_the_end)
    is_before, is_after = counts.is_positive(g, first, -places), counts.is_positive(g, last.times(-1), places)
    inside = counts.is_positive(g, first.times(-1), places + 1), counts.is_positive(g, last, 1 - places)
    clip = counts.masked_samples(g, buffer, *inside)

    # A reflection is the reversed buffer, shifted. Both words and both ends go through together.
    assert clip.rest
    backwards = g.reverse_time(g.concat([clip.x, g.relabelled(clip.rest, clip.x.scale)], 0))
    starts = [
        counts.within(g, end.times(-2, 2 * length - 1 + side * margin), 0, 2 * length)
        for end, side in ((first, 1), (last, -1))
    ]
    padded = g.pad_time(backwards, length, length)
    images = _from_place(g, g.concat([padded] * 2, 0), g.concat([starts[0]] * 2 + [starts[1]] * 2, 0), length)
    words = g.split(images, 4, 0)
    for (x, rest), mask in ((words[:2], is_before), (words[2:], is_after)):
        image = counts.masked_samples(g, replace(buffer, x=x, rest=g.relabelled(rest, buffer.rest.scale)), mask)
        clip = clip.plus(g, image)
    return clip


def _from_place(g: Int16Builder, x: Tensor, start: Tensor, length: int) -> Tensor:
    """Returns `length` values of each row, from that row's own `start` on."""
    rows = x.shape[0]
    while (choices := x.shape[1] - length + 1) > 1:
        hop = -(-choices // _CHOICES)
        count, width = -(-choices // hop), length + hop - 1
        shifts = hop * np.arange(count)
        has_reached = counts.is_positive(g, Counts(start), 1 - shifts).x
        is_chosen = g.dense(has_reached, np.eye(count) - np.eye(count, k=-1), g.full, step=1)
        start = g.add(start, g.times(g.dense(has_reached[:, 1:], np.ones((count - 1, 1)), g.full, step=1), -hop))
        x = g.pad_time(x, 0, shifts[-1] + width - x.shape[1])
        chosen = g.mul(
            g.concat([x[:, shift : shift + width].reshape(rows, 1, width) for shift in shifts], 1),
            is_chosen.reshape(rows, count, 1),
        )
        x = g.down_columns(chosen.reshape(rows, count, width, 1), np.ones((count, 1, 1)), x.top, step=1.0).reshape(
            rows, width
        )
    return x
