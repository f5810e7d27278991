"""Edge padding and framing by slices and joins, for the float and the integer graphs alike.

XNNPACK takes neither MIRROR_PAD nor GATHER, and TFLite Micro has neither for int16.
"""

from collections.abc import Sequence
from typing import Any, Protocol

from tflite_mel.framing import Framing, PadMode

#: XNNPACK in tflite-runtime 2.14 joins no more than this many tensors at once.
MAX_JOINED = 4

#: Anything with a shape that can be sliced.
Tensor = Any


class Movers(Protocol):
    """A graph's ops for moving data. `tflite_mel.graph.ops` describes each."""

    def concat(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor: ...
    def pad_time(self, x: Tensor, before: int, after: int) -> Tensor: ...
    def reverse_time(self, x: Tensor) -> Tensor: ...
    def per_clip(self, x: Tensor, like: Tensor, *trailing: int) -> Tensor: ...
    def trim_like(self, x: Tensor, like: Tensor, factor: int = 1) -> Tensor: ...


def pad_edges(x: Tensor, before: int, after: int, mode: PadMode, *, ops: Movers) -> Tensor:
    """Extends axis 1 at each end, or shortens it where the amount is negative."""
    front, back = max(before, 0), max(after, 0)
    if mode == "zeros":
        x = ops.pad_time(x, front, back)
    else:
        skip = int(mode == "reflect")
        parts = [x]
        if front:
            parts.insert(
                0, _repeat(x[:, :1], front, ops) if mode == "edge" else ops.reverse_time(x[:, skip : front + skip])
            )
        if back:
            parts.append(
                _repeat(x[:, -1:], back, ops)
                if mode == "edge"
                else ops.reverse_time(x[:, -back - skip : -skip or None])
            )
        x = ops.concat(parts, 1)
    return x[:, front - before : after - back or None] if min(before, after) < 0 else x


def _repeat(step: Tensor, times: int, ops: Movers) -> Tensor:
    """By joins, since TFLite Micro has no TILE."""
    repeated, count = step, 1
    while count < times:
        repeated, count = ops.concat([repeated] * MAX_JOINED, 1), count * MAX_JOINED
    return repeated[:, :times]


def split_frames(signal: Tensor, framing: Framing, *, ops: Movers) -> Tensor:
    """[batch, samples] to [batch, frames, length]."""
    hop = framing.hop
    rows_per_frame = -(-framing.length // hop)
    # Enough zeros to fill the last frame's last row. No frame keeps them.
    filler = rows_per_frame * hop - framing.length
    if framing.pad_mode != "zeros":
        signal = pad_edges(signal, framing.before, framing.after, framing.pad_mode, ops=ops)
        before, after = 0, filler
    else:
        before, after = framing.before, framing.after + filler
    if signal.shape[1] is not None and 0 <= before + signal.shape[1] + after - filler - framing.length < hop:
        # A lone frame, as in a stream, needs no joining.
        signal = pad_edges(signal, before, framing.length - before - signal.shape[1], "zeros", ops=ops)
        return ops.per_clip(signal, signal, framing.length)
    if signal.shape[1] is None:
        signal = pad_edges(signal, before, after, "zeros", ops=ops)
        signal = ops.trim_like(signal, signal[:, hop - 1 :: hop], hop)
    else:
        signal = pad_edges(signal, before, after - (before + signal.shape[1] + after) % hop, "zeros", ops=ops)
    return _join_rows(ops.per_clip(signal, signal, hop), framing.length, ops)


def _join_rows(rows: Tensor, length: int, ops: Movers) -> Tensor:
    """Lays the following rows beside each row until it is `length` wide. Rows grow fourfold in each round."""
    hop = rows.shape[2]
    while (width := rows.shape[2]) < length:
        goal = min(length, MAX_JOINED * width)
        held, last_shift = width // hop, -(-goal // hop) - width // hop
        parts = []
        for position in range(0, goal, width):
            # The last part may overlap the one before, so that it needs no rows past the frame's end.
            shift = min(position // width * held, last_shift)
            columns = slice(position - shift * hop, min(width, goal - shift * hop))
            parts.append(rows[:, shift : shift - last_shift or None, columns])
        rows = ops.concat(parts)
    return rows[:, :, :length] if rows.shape[2] > length else rows


def split_patches(x: Tensor, frames: int, hop: int, *, ops: Movers) -> Tensor:
    """[batch, all frames, bands] to [batch, patches, frames, bands]."""
    bands = x.shape[2]
    patches = split_frames(ops.per_clip(x, x), Framing(frames * bands, hop * bands), ops=ops)
    return ops.per_clip(patches, x, frames, bands)
