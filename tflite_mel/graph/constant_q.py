"""The portable constant-Q spectrum."""

import numpy as np
import tensorflow as tf

from tflite_mel.constants.constant_q import Layout, decimator
from tflite_mel.framing import Framing
from tflite_mel.graph import ops
from tflite_mel.graph.fourier import power_by_matrix
from tflite_mel.slicing import split_frames

_OUTPUTS_PER_BLOCK = 32


def power_spectrum(signal: tf.Tensor, layout: Layout, gain: float) -> tf.Tensor:
    """[batch, samples] to [batch, frames, bands]."""
    size = layout.octaves[0].framing.length
    # The FFT and the weights on its bins make one matrix, which the file holds once for all octaves.
    filters = np.fft.fft(layout.spectral_filters(), size, axis=0) * gain
    octaves: list[tf.Tensor] = []
    halvings = 0
    for octave in layout.octaves:
        for _ in range(octave.halvings - halvings):
            signal = _halve_rate(signal)
        halvings = octave.halvings
        frames = tf.reshape(_octave_frames(signal, octave.framing), [-1, size])
        power = ops.per_clip(ops.affine(power_by_matrix(frames, filters), octave.gain**2), signal, filters.shape[1])
        octaves.append(ops.trim_like(power, octaves[0]) if octaves else power)
    return ops.concat(
        [power[:, :, filters.shape[1] - o.bands :] for power, o in zip(octaves, layout.octaves, strict=True)][::-1]
    )


def _octave_frames(signal: tf.Tensor, framing: Framing) -> tf.Tensor:
    """A low octave may be shorter than its padding, which then reflects it again and again."""
    if framing.pad_mode == "zeros":
        return split_frames(signal, framing, ops=ops)
    last = ops.size(signal, 1) - 1
    phase = tf.range(1, framing.before + 1) % tf.maximum(2 * last, 1)
    inward = tf.minimum(phase, 2 * last - phase)
    edges = [tf.gather(signal, indices, axis=1) for indices in (inward[::-1], last - inward)]
    return split_frames(ops.concat([edges[0], signal, edges[1]]), Framing(framing.length, framing.hop), ops=ops)


def _halve_rate(signal: tf.Tensor) -> tf.Tensor:
    """A convolution with one output would leave the vector lanes idle, so a matrix makes a block of outputs at once."""
    taps, block = decimator(), _OUTPUTS_PER_BLOCK
    matrix = np.stack([np.pad(taps, (2 * i, 2 * (block - 1 - i))) for i in range(block)], 1)
    before = len(taps) // 2
    frames = split_frames(signal, Framing(len(matrix), 2 * block, before, len(matrix) - before - 1), ops=ops)
    rows = tf.reshape(frames, [-1, len(matrix)])
    # The filter passes an offset unchanged. Taken round the sums, it adds no rounding noise to them.
    offset = tf.reduce_mean(rows, 1, keepdims=True)
    halved = ops.per_clip(ops.long_matmul(rows - offset, matrix) + offset, signal)
    return ops.trim_like(halved, signal[:, ::2])
