"""Edge padding and framing by slices and joins, for the float and the integer graphs alike.

XNNPACK takes neither MIRROR_PAD nor GATHER, and TFLite Micro has neither for int16.
"""

import math

from tflite_mel.ir import stream_ops
from tflite_mel.ir.framing import Framing, PadMode
from tflite_mel.ir.layout import Layout
from tflite_mel.lowering.array_ops import ArrayOps, FloatOps, Tensor, Transition

#: XNNPACK in tflite-runtime 2.14 joins no more than this many tensors at once.
MAX_JOINED = 4


def pad_edges(xp: ArrayOps, x: Tensor, before: int, after: int, mode: PadMode) -> Tensor:
    """Extends axis 1 at each end, or shortens it where the amount is negative."""
    front, back = max(before, 0), max(after, 0)
    if mode == "zeros":
        x = xp.pad_time(x, front, back)
    else:
        skip = int(mode == "reflect")
        parts = [x]
        if front:
            parts.insert(
                0, _repeat(xp, x[:, :1], front) if mode == "edge" else xp.reverse_time(x[:, skip : front + skip])
            )
        if back:
            parts.append(
                _repeat(xp, x[:, -1:], back) if mode == "edge" else xp.reverse_time(x[:, -back - skip : -skip or None])
            )
        x = xp.concat(parts, 1)
    return x[:, front - before : after - back or None] if min(before, after) < 0 else x


def _repeat(xp: ArrayOps, step: Tensor, times: int) -> Tensor:
    """Repeats a step by joins, since TFLite Micro has no TILE."""
    repeated, count = step, 1
    while count < times:
        repeated, count = xp.concat([repeated] * MAX_JOINED, 1), count * MAX_JOINED
    return repeated[:, :times]


def split_frames(xp: ArrayOps, signal: Tensor, framing: Framing) -> Tensor:
    """Cuts [batch, samples] into [batch, frames, length]."""
    hop = framing.hop
    rows_per_frame = -(-framing.length // hop)
    # Enough zeros to fill the last frame's last row. No frame keeps them.
    filler = rows_per_frame * hop - framing.length
    if framing.pad_mode != "zeros":
        signal = pad_edges(xp, signal, framing.before, framing.after, framing.pad_mode)
        before, after = 0, filler
    else:
        before, after = framing.before, framing.after + filler
    if signal.shape[1] is not None and 0 <= before + signal.shape[1] + after - filler - framing.length < hop:
        # A lone frame, as in a stream, needs no joining.
        signal = pad_edges(xp, signal, before, framing.length - before - signal.shape[1], "zeros")
        return xp.reshape_batched(signal, signal, framing.length)
    if signal.shape[1] is None:
        signal = pad_edges(xp, signal, before, after, "zeros")
        signal = xp.trim_like(signal, signal[:, hop - 1 :: hop], hop)
    else:
        signal = pad_edges(xp, signal, before, after - (before + signal.shape[1] + after) % hop, "zeros")
    return _join_rows(xp, xp.reshape_batched(signal, signal, hop), framing.length)


def _join_rows(xp: ArrayOps, rows: Tensor, length: int) -> Tensor:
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
        rows = xp.concat(parts)
    return rows[:, :, :length] if rows.shape[2] > length else rows


def split_steps(xp: ArrayOps, x: Tensor, framing: Framing) -> Tensor:
    """Cuts [batch, steps, ...] into [batch, windows, length, ...], for steps with or without bands."""
    if len(x.shape) == 2:
        return split_frames(xp, x, framing)
    x, width = pad(xp, x, framing), math.prod(x.shape[2:])
    windows = split_frames(xp, xp.reshape_batched(x, x), Framing(framing.length * width, framing.hop * width))
    return xp.reshape_batched(windows, x, framing.length, *x.shape[2:])


def pad(xp: ArrayOps, x: Tensor, framing: Framing) -> Tensor:
    """Returns `x` with the framing's edges."""
    return pad_edges(xp, x, framing.before, framing.after, framing.pad_mode)


def fit(xp: ArrayOps, x: Tensor, steps: int) -> Tensor:
    """Pads `x` with zeros, or trims it, to `steps` steps."""
    return xp.trim(xp.pad_time(x, 0, max(0, steps - (x.shape[1] or 1))), steps)


def arrange(xp: ArrayOps, x: Tensor, layout: Layout) -> Tensor:
    """Returns `x` in the output's layout."""
    if layout.is_plain:
        if layout.bands_first:
            *leading, frames, bands = range(len(x.shape))
            x = xp.transpose(x, *leading, bands, frames)
        return xp.with_last_axis(x) if layout.channel_axis else x
    rank, step = len(x.shape) - 1, (1, *x.shape[2:])
    moved = xp.transpose(
        xp.reshape_batched(x, x, *layout.split(step)[1:]), 0, *(1 + axis for axis in layout.order(rank))
    )
    sizes = list(layout.shape(step))
    sizes[layout.position(0, rank)] = -1
    return xp.reshape_like(moved, x, *sizes)


def part_of_state(xp: ArrayOps, state: Tensor, op: stream_ops.State) -> Tensor:
    """Returns the op's part of [batch, the whole state], as [batch, steps, *shape]."""
    part = state[:, op.offset : op.offset + op.steps * math.prod(op.step_shape)]
    return xp.reshape_batched(part, state, *op.step_shape)


def delayed(xp: ArrayOps, x: Tensor, steps: int) -> Tensor:
    """Shifts `x` along time, with zeros coming in."""
    return xp.pad_time(x, steps, 0)[:, :-steps]


def unrolled(xp: FloatOps, transition: Transition, x: Tensor, start: Tensor) -> Tensor:
    """Does what `FloatOps.scan` does for a known length, with ops of its own for each step."""
    return xp.concat([start := transition(xp, start, x[:, index : index + 1]) for index in range(x.shape[1])], 1)
