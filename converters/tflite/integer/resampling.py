"""Mixing down and resampling in int16.

Rounding their results to 16 bits would add as much noise as quiet audio has. So each sample is kept in two words, as
`Samples.x` and `Samples.rest`, until its frame has been brought up to full scale.
"""

import math
from dataclasses import replace

import numpy as np

from tflite_mel.filters.resampling import Polyphase, Resampler
from tflite_mel.ir import ops, stream_ops
from tflite_mel.ir.framing import Framing
from tflite_mel.lowering import slicing

from ..builder import Tensor
from . import counts
from .emphasis import FINE
from .fine_product import Digits, product
from .int16_builder import Int16Builder
from .values import Counts, Samples

#: One matrix makes this many neighbouring outputs.
_OUTPUTS_AT_ONCE = 16
#: Resampled audio can overshoot full scale, so its integers stand for this many times as much as the input's.
_HEADROOM = 2


def mix_down(g: Int16Builder, op: ops.MixDown, samples: Samples) -> Samples:
    """Returns the mean of [batch, samples, channels] over its channels."""
    batch, _, channels = samples.x.shape
    # Small weights would ask the kernel for a larger multiplier than it has.
    rows, step = samples.x.reshape(-1, channels), 1 / (127 // channels * channels)
    weights = np.append(np.full(channels, 1 / channels), -1)[:, None]
    mean = g.dense(rows, weights[:-1], 1.0, step=step)
    return Samples(mean, rest=g.dense(g.concat([rows, mean]), weights, FINE, step=step)).reshape(batch, -1)


def resample(g: Int16Builder, op: ops.Resample, clip: Samples) -> Samples:
    """Resamples a whole clip."""
    length = clip.x.shape[1]
    filtered = op.audio.filtered(length)
    result = _filtered(g, clip, 0, op.resampler, range(filtered))
    if correction := op.resampler.start_correction:
        head = clip.each(lambda x: slicing.fit(g, x, len(correction[0])))
        result = _corrected(g, result, head, *correction, 0)
    return result.each(lambda x: g.pad_time(x, 0, op.audio.resampled(length) - filtered))


def resample_buffer(
    g: Int16Builder, op: stream_ops.ResampleBuffer, buffer: Samples, calls: Counts, overrun: Counts
) -> Samples:
    """Resamples one call of a stream."""
    resampler, outputs, chunk = op.whole.resampler, len(op.places), buffer.x.shape[1] - op.history
    result = _filtered(g, buffer, -op.history, resampler, op.places)
    if correction := resampler.start_correction:
        for call in op.first_calls:
            head = buffer.part(op.history - call * chunk, len(correction[0]))
            head = counts.masked_samples(g, head, counts.is_equal(g, calls, call))
            result = _corrected(g, result, head, *correction, -op.places.start - call * outputs)
    places = np.array(op.places)
    return counts.masked_samples(
        g,
        result,
        counts.is_positive(g, calls.times(outputs), places + 1),
        counts.is_positive(g, overrun.times(-1), outputs - places),
    )


def _corrected(
    g: Int16Builder, result: Samples, head: Samples, weights: np.ndarray, shapes: np.ndarray, first: int
) -> Samples:
    """Adds the correction for a clip that starts with `head`, and whose first output is the result's `first`."""
    outputs = result.x.shape[1]
    shapes, before = shapes[:, max(0, -first) : outputs - first], max(0, first)
    sums = product(g, Digits.of(g, head), [(0, weights / _HEADROOM)])
    added = product(g, Digits.of(g, sums), [(0, shapes)])
    return result.plus(g, added.each(lambda x: g.pad_time(x, before, outputs - before - shapes.shape[1])))


def _filtered(g: Int16Builder, samples: Samples, first: int, resampler: Resampler, outputs: range) -> Samples:
    """Returns these outputs of `samples`, which start at input `first` and have zeros around them."""
    for polyphase, span in zip(resampler.filters, resampler.spans(outputs)[1:], strict=True):
        samples, first = _through(g, samples, first, polyphase, span), span.start
    return samples


def _through(g: Int16Builder, samples: Samples, first: int, polyphase: Polyphase, outputs: range) -> Samples:
    """Makes a block of outputs from each window of inputs, with one matrix for each few outputs of the block."""
    (batch, length), size = samples.x.shape, math.ceil(_OUTPUTS_AT_ONCE / polyphase.up) * polyphase.up
    block, hop = outputs[:size], size * polyphase.down // polyphase.up
    inputs = polyphase.inputs_for(block)
    before = first - inputs.start
    after = (len(outputs) - 1) // size * hop + len(inputs) - before - length

    def windows(x: Tensor) -> Tensor:
        words = x.shape[2]
        framing = Framing(*(words * count for count in (len(inputs), hop, before, after)))
        return slicing.split_frames(g, x.reshape(batch, -1), framing).reshape(-1, len(inputs), words)

    width = math.ceil(len(block) / max(round(len(block) / _OUTPUTS_AT_ONCE), 1))
    groups = [block[start : start + width] for start in range(0, len(block), width)]
    gain = samples.gain / _HEADROOM
    matrices = [(polyphase.start(group.start) - inputs.start, polyphase.matrix(group) * gain) for group in groups]
    result = product(g, Digits(*map(windows, Digits.of(g, samples))), matrices)
    return replace(result, gain=_HEADROOM).reshape(batch, -1).part(0, len(outputs))
