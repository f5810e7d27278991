"""Mixes down and resamples a float graph's input, before the Spec's first stage."""

import numpy as np

from tflite_mel.filters.resampling import Polyphase, Resampler
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.input_format import InputFormat
from tflite_mel.lowering.banded import plan_blocks
from tflite_mel.lowering.cost import Costs
from tflite_mel.lowering.slicing import pad_edges, split_frames
from tflite_mel.lowering.spectrum import as_rows

from .builder import Tensor
from .float_builder import FloatBuilder

#: One output at a time would leave the vector lanes idle.
_OUTPUTS_AT_ONCE = 16


def mixed_down(waveform: Tensor) -> Tensor:
    """[batch, samples, channels] to their mean. Mono audio stays as it is."""
    if len(waveform.shape) == 2:
        return waveform
    # Along a short last axis, a mean takes five times as long.
    xp: FloatBuilder = waveform.builder
    return xp.reshape_batched(xp.reduce("mean", xp.transpose(waveform, 0, 2, 1), [1]), waveform)


def resampled_clip(clip: Tensor, audio: InputFormat, costs: Costs) -> Tensor:
    """[batch, samples], of a fixed length or of any."""
    xp: FloatBuilder = clip.builder
    resampler, length = Resampler(audio.rate, audio.spec_rate), clip.shape[1]
    result = _filtered(clip, 0, resampler, range(audio.filtered(length or clip.sizes[1])), costs)
    if correction := resampler.start_correction:
        weights, shapes = correction
        count = shapes.shape[1] if length is None else min(shapes.shape[1], result.sizes[1])
        head = xp.trim(xp.pad_time(xp.at_most(clip, len(weights)), 0, len(weights)), len(weights))
        corrected = xp.trim(result, count) + xp.matmul(xp.matmul(head, weights), shapes[:, :count])
        result = xp.concat([corrected, result[:, count:]], 1) if count != result.shape[1] else corrected
    if length:
        return xp.pad_time(result, 0, audio.resampled(length) - audio.filtered(length))
    result = xp.trim_in_ratio(result, clip, audio.up, audio.down, skipped=(audio.down - 1) // 2)
    return xp.trim_in_ratio(xp.pad_time(result, 0, 1), clip, audio.up, audio.down) if audio.down > 2 else result


class StreamResampler:
    """Its part of the state is the caller's overrun, a count of calls, and then the latest input samples."""

    def __init__(self, audio: InputFormat, chunk: int) -> None:
        self._resampler, self._chunk = Resampler(audio.rate, audio.spec_rate), chunk
        self.outputs = audio.resampled(chunk)
        #: A call gives the resampled samples that lie so far before its own.
        self.lag = next(lag for lag in range(audio.reach + 1) if self._inputs(lag).stop <= chunk)
        self._history = -self._inputs(self.lag).start
        self.state_size = 2 + self._history

    def _inputs(self, lag: int) -> range:
        return self._resampler.spans(range(-lag, self.outputs - lag))[0]

    def __call__(self, chunk: Tensor, state: Tensor, costs: Costs) -> tuple[Tensor, list[Tensor]]:
        """The resampled samples, with zeros outside the clip, and the parts of its next state."""
        xp: FloatBuilder = chunk.builder
        overrun, calls, buffer = state[:, :1], state[:, 1:2], xp.concat([state[:, 2:], chunk])
        places = range(-self.lag, self.outputs - self.lag)
        result, last_call = _filtered(buffer, -self._history, self._resampler, places, costs), self.lag // self.outputs
        if correction := self._resampler.start_correction:
            weights, shapes = correction
            first_call, last_call = last_call, (self.lag + shapes.shape[1] - 1) // self.outputs
            for call in range(first_call, last_call + 1):
                start, first = self._history - call * self._chunk, self.lag - call * self.outputs
                sums = xp.matmul(buffer[:, start : start + len(weights)], weights)
                is_now = xp.binary("maximum", 1 - xp.unary("abs", calls - call), 0.0)
                added = xp.matmul(sums * is_now, shapes[:, max(0, -first) : self.outputs - first])
                result = result + xp.pad_time(added, max(0, first), self.outputs - max(0, first) - added.sizes[1])
        place = np.array(places, np.float32)[None]
        inside = xp.binary("minimum", place + (calls * self.outputs + 1), (self.outputs - overrun) - place)
        result = result * xp.binary("minimum", xp.binary("maximum", inside, 0.0), 1.0)
        return result, [overrun, xp.binary("minimum", calls + 1, last_call + 1.0), buffer[:, self._chunk :]]


def _filtered(x: Tensor, first: int, resampler: Resampler, outputs: range, costs: Costs) -> Tensor:
    """`x` starts at input `first`, and has zeros around it. With any length, the result runs on past its end."""
    for polyphase, span in zip(resampler.filters, resampler.spans(outputs)[1:], strict=True):
        x, first = _through(x, first, polyphase, span, costs), span.start
    return x


def _through(x: Tensor, first: int, polyphase: Polyphase, outputs: range, costs: Costs) -> Tensor:
    """One matrix makes a block of outputs from a window of inputs."""
    xp, (batch, length) = x.builder, x.shape
    size = -(-_OUTPUTS_AT_ONCE // polyphase.up) * polyphase.up
    block, hop = range(outputs.start, outputs.start + size), size * polyphase.down // polyphase.up
    matrix, before = polyphase.matrix(block), first - polyphase.start(block.start)
    if is_convolution := size < 2 * _OUTPUTS_AT_ONCE and not costs.is_scalar:
        matrix = np.pad(matrix, [(0, -len(matrix) % hop), (0, 0)])
    if length is None:
        after = len(matrix) + 2 * hop
    else:
        after = (len(outputs) - 1) // size * hop + len(matrix) - before - length
    if is_convolution:
        # The windows overlap many times over, so they are not copied out.
        padded = pad_edges(xp, x, before, after, "zeros")
        rows = xp.trim_like(padded, padded[:, hop - 1 :: hop], hop).reshape(batch, -1, 1, hop)
        sums = xp.convolve(rows, matrix.reshape(-1, 1, hop, size))
    else:
        windows = as_rows(xp, split_frames(xp, x, Framing(len(matrix), hop, before, after)))
        sums = xp.concat([xp.matmul(windows[:, b.rows], matrix[b.rows, b.bands]) for b in plan_blocks(matrix, costs)])
    return sums.reshape(batch, -1)[:, : length and len(outputs)]
