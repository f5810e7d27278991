"""A Spec as TensorFlow ops that convert to builtin TFLite ops."""

import numpy as np
import tensorflow as tf

from tflite_mel.constants.cepstrum import dct_matrix
from tflite_mel.constants.mel import in_order_of
from tflite_mel.graph import compression, constant_q, fourier, ops, shaping, waveform
from tflite_mel.slicing import split_frames, split_patches
from tflite_mel.spec import Spec, derived, geometry
from tflite_mel.spec.stages import ConstantQ, Energy, Fourier, Raw


def features(audio: tf.Tensor, spec: Spec, *, compact: bool) -> tf.Tensor:
    """float32 [batch, samples] to [batch, frames, bands], or the layout that the Spec asks for.

    A `compact` DFT is smaller and a little slower, and has no grouped convolution.
    """
    signal, factor = waveform.condition(audio, spec.waveform)
    if isinstance(spec.spectrum, ConstantQ):
        power = constant_q.power_spectrum(signal, derived.constant_q_layout(spec), spec.waveform.gain)
        power = power if factor is None else power * tf.square(factor)
        frames, x = None, power if spec.spectrum.power == 2 else ops.smooth_root(power)
    else:
        frames = split_frames(signal, geometry.framing(spec), ops=ops)
        x = spectrum(frames, spec, factor, compact=compact)
        frames = frames if factor is None else frames * factor
    if spec.compression and not geometry.compresses_before_mel(spec):
        x = compression.compress(x, spec.compression)
    return finish(x, frames, spec)


def spectrum(frames: tf.Tensor, spec: Spec, factor: tf.Tensor | None = None, *, compact: bool) -> tf.Tensor:
    """Window, transform and mel: [batch, frames, length] to [batch, frames, bands]."""
    x, window = _as_rows(frames), derived.window(spec)
    if isinstance(spec.spectrum, Raw):
        x = ops.affine(waveform.prepare_frames(x, spec.frames), window)
        return ops.per_clip(x, frames, x.shape[1]) * (1.0 if factor is None else factor)
    assert isinstance(spec.spectrum, Fourier)
    plan = derived.dft_plan(spec, compact=compact)
    x = fourier.power_spectrum(x, spec.frames, window, plan)
    if factor is not None:
        x = _as_rows(ops.per_clip(x, frames, x.shape[1]) * tf.square(factor))
    x = ops.affine(x, shift=spec.spectrum.offset)
    if spec.spectrum.power == 1:
        x = tf.sqrt(x)
    if spec.compression and geometry.compresses_before_mel(spec):
        x = _as_rows(compression.compress(ops.per_clip(x, frames, x.shape[1]), spec.compression))
    if spec.mel:
        # The bins are out of order. Reordering the matrix to match costs nothing at run time.
        x = fourier.banded_matmul(x, in_order_of(plan.bins, derived.filterbank(spec)))
    else:
        x = fourier.in_bin_order(x, plan)
    return ops.per_clip(x, frames, x.shape[1])


def finish(x: tf.Tensor, frames: tf.Tensor | None, spec: Spec) -> tf.Tensor:
    """Every stage after compression."""
    if spec.mfcc:
        if x.shape[2] % 4:
            # LiteRT's GPU backend holds bands in fours. The log of a spare lane is -inf, which a product makes NaN.
            x = tf.maximum(x, -6e4)
        x = ops.per_clip(_as_rows(x) @ ops.constant(dct_matrix(spec.mfcc, x.shape[2])), x, spec.mfcc.coefficients)
    if spec.energy:
        x = ops.concat([_log_energy(frames, spec, spec.energy), x[:, :, 1:] if spec.mfcc else x])
    if spec.deltas:
        x = shaping.append_deltas(x, spec.deltas)
    if spec.length and spec.length.before_normalization:
        x = shaping.fit_length(x, spec.length)
    if spec.normalization:
        x = shaping.normalize(x, spec.normalization)
    if spec.length and not spec.length.before_normalization:
        x = shaping.fit_length(x, spec.length)
    if spec.patches:
        x = split_patches(x, spec.patches.frames, spec.patches.hop, ops=ops)
    return shaping.lay_out(x, spec.output)


def _log_energy(frames: tf.Tensor, spec: Spec, stage: Energy) -> tf.Tensor:
    if stage.raw:
        x = waveform.remove_mean(_as_rows(frames), spec.frames)
    else:
        x = waveform.prepare_frames(_as_rows(frames), spec.frames) * ops.constant(
            derived.window(spec) / spec.waveform.gain
        )
    energy = tf.square(x) @ ops.constant(np.full((x.shape[1], 1), spec.waveform.gain**2))
    return ops.per_clip(tf.math.log(tf.maximum(energy, stage.floor)), frames, 1)


def _as_rows(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, [-1, x.shape[-1]])
