"""Edge padding and framing, by slices and joins. XNNPACK takes neither MIRROR_PAD nor a GATHER of frames."""

import tensorflow as tf

from tflite_mel.framing import Framing, PadMode
from tflite_mel.graph import ops


def pad_edges(x: tf.Tensor, before: int, after: int, mode: PadMode) -> tf.Tensor:
    """Extends axis 1 at each end, or shortens it where the amount is negative."""
    front, back = max(before, 0), max(after, 0)
    if mode == "zeros":
        x = ops.pad_time(x, front, back)
    else:
        skip = int(mode == "reflect")
        parts = [x]
        if front:
            parts.insert(0, _repeat(x[:, :1], front) if mode == "edge" else tf.reverse(x[:, skip : front + skip], [1]))
        if back:
            parts.append(
                _repeat(x[:, -1:], back) if mode == "edge" else tf.reverse(x[:, -back - skip : -skip or None], [1])
            )
        x = ops.concat(parts, 1)
    return x[:, front - before : after - back or None] if min(before, after) < 0 else x


def _repeat(step: tf.Tensor, times: int) -> tf.Tensor:
    """By joins, since TFLite Micro has no TILE."""
    repeated, count = step, 1
    while count < times:
        repeated, count = ops.concat([repeated] * ops.MAX_JOINED, 1), count * ops.MAX_JOINED
    return repeated[:, :times]


def split_frames(signal: tf.Tensor, framing: Framing) -> tf.Tensor:
    """[batch, samples] to [batch, frames, length]."""
    hop = framing.hop
    rows_per_frame = -(-framing.length // hop)
    # Enough zeros to fill the last frame's last row. No frame keeps them.
    filler = rows_per_frame * hop - framing.length
    if framing.pad_mode != "zeros":
        signal = pad_edges(signal, framing.before, framing.after, framing.pad_mode)
        before, after = 0, filler
    else:
        before, after = framing.before, framing.after + filler
    if signal.shape[1] is None:
        signal = pad_edges(signal, before, after, "zeros")
        signal = ops.trim_like(signal, signal[:, hop - 1 :: hop], hop)
    else:
        signal = pad_edges(signal, before, after - (before + signal.shape[1] + after) % hop, "zeros")
    return _join_rows(ops.per_clip(signal, signal, hop), framing.length)


def _join_rows(rows: tf.Tensor, length: int) -> tf.Tensor:
    """Lays the following rows beside each row until it is `length` wide. Rows grow fourfold in each round."""
    hop = rows.shape[2]
    while (width := rows.shape[2]) < length:
        goal = min(length, ops.MAX_JOINED * width)
        held, last_shift = width // hop, -(-goal // hop) - width // hop
        parts = []
        for position in range(0, goal, width):
            # The last part may overlap the one before, so that it needs no rows past the frame's end.
            shift = min(position // width * held, last_shift)
            columns = slice(position - shift * hop, min(width, goal - shift * hop))
            parts.append(rows[:, shift : shift - last_shift or None, columns])
        rows = ops.concat(parts)
    return rows[:, :, :length] if rows.shape[2] > length else rows
