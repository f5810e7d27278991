"""Mixing down and resampling, as matrix products."""

import numpy as np

from tflite_mel.filters.resampling import Polyphase, Resampler
from tflite_mel.ir import ops, stream_ops
from tflite_mel.ir.framing import Framing
from tflite_mel.lowering.array_ops import FloatOps, Tensor
from tflite_mel.lowering.banded import banded_product
from tflite_mel.lowering.slicing import pad_edges, split_frames
from tflite_mel.lowering.spectrum import as_rows

#: One output at a time would leave the vector lanes idle.
_OUTPUTS_AT_ONCE = 16


def mix_down(xp: FloatOps, op: ops.MixDown, x: Tensor) -> Tensor:
    """Returns the mean of [batch, samples, channels] over its channels."""
    # Along a short last axis, a mean takes five times as long.
    return xp.reshape_batched(xp.reduce("mean", xp.transpose(x, 0, 2, 1), [1]), x)


def resample(xp: FloatOps, op: ops.Resample, clip: Tensor) -> Tensor:
    """Resamples [batch, samples], of a fixed length or of any."""
    audio, length = op.audio, clip.shape[1]
    result = _filtered(xp, clip, 0, op.resampler, range(audio.filtered(length or audio.rate)))
    if correction := op.resampler.start_correction:
        weights, shapes = correction
        count = min(shapes.shape[1], result.shape[1] or shapes.shape[1])
        head = xp.trim(xp.pad_time(xp.at_most(clip, len(weights)), 0, len(weights)), len(weights))
        corrected = xp.trim(result, count) + xp.matmul(xp.matmul(head, weights), shapes[:, :count])
        result = xp.concat([corrected, result[:, count:]], 1) if count != result.shape[1] else corrected
    if length:
        return xp.pad_time(result, 0, audio.resampled(length) - audio.filtered(length))
    result = xp.trim_in_ratio(result, clip, audio.up, audio.down, skipped=(audio.down - 1) // 2)
    return xp.trim_in_ratio(xp.pad_time(result, 0, 1), clip, audio.up, audio.down) if audio.down > 2 else result


def resample_buffer(
    xp: FloatOps, op: stream_ops.ResampleBuffer, buffer: Tensor, calls: Tensor, overrun: Tensor
) -> Tensor:
    """Resamples one call of a stream."""
    resampler, outputs, chunk = op.whole.resampler, len(op.places), buffer.shape[1] - op.history
    result = _filtered(xp, buffer, -op.history, resampler, op.places)
    if correction := resampler.start_correction:
        weights, shapes = correction
        for call in op.first_calls:
            start, first = op.history - call * chunk, -op.places.start - call * outputs
            sums = xp.matmul(buffer[:, start : start + len(weights)], weights)
            is_now = xp.clip(1 - xp.unary("abs", calls - call), 0.0, None)
            added = xp.matmul(sums * is_now, shapes[:, max(0, -first) : outputs - first])
            result = result + xp.pad_time(added, max(0, first), outputs - max(0, first) - added.shape[1])
    place = np.array(op.places, np.float32)[None]
    inside = xp.binary("minimum", place + (calls * outputs + 1), (outputs - overrun) - place)
    return result * xp.clip(inside, 0.0, 1.0)


def _filtered(xp: FloatOps, x: Tensor, first: int, resampler: Resampler, outputs: range) -> Tensor:
    """`x` starts at input `first`, and has zeros around it. With any length, the result runs on past its end."""
    for polyphase, span in zip(resampler.filters, resampler.spans(outputs)[1:], strict=True):
        x, first = _through(xp, x, first, polyphase, span), span.start
    return x


def _through(xp: FloatOps, x: Tensor, first: int, polyphase: Polyphase, outputs: range) -> Tensor:
    """One matrix makes a block of outputs from a window of inputs."""
    length, size = x.shape[1], -(-_OUTPUTS_AT_ONCE // polyphase.up) * polyphase.up
    block, hop = range(outputs.start, outputs.start + size), size * polyphase.down // polyphase.up
    matrix, before = polyphase.matrix(block), first - polyphase.start(block.start)
    if is_convolution := size < 2 * _OUTPUTS_AT_ONCE and not xp.costs.is_scalar:
        matrix = np.pad(matrix, [(0, -len(matrix) % hop), (0, 0)])
    if length is None:
        after = len(matrix) + 2 * hop
    else:
        after = (len(outputs) - 1) // size * hop + len(matrix) - before - length
    if is_convolution:
        # The windows overlap many times over, so they are not copied out.
        padded = pad_edges(xp, x, before, after, "zeros")
        rows = xp.reshape_batched(xp.trim_like(padded, padded[:, hop - 1 :: hop], hop), x, 1, hop)
        sums = xp.convolve(rows, matrix.reshape(-1, 1, hop, size))
    else:
        sums = banded_product(xp, as_rows(xp, split_frames(xp, x, Framing(len(matrix), hop, before, after))), matrix)
    return xp.reshape_batched(sums, x)[:, : length and len(outputs)]
