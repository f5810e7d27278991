"""The portable DFT and mel stages, on frames as rows."""

import numpy as np
import tensorflow as tf

from tflite_mel.constants.dft import DenseDft, DftPlan, FactoredDft, fold_frame_steps, interleaved
from tflite_mel.constants.mel import plan_blocks
from tflite_mel.graph import ops, waveform
from tflite_mel.spec.stages import Frames


def power_spectrum(frames: tf.Tensor, stage: Frames, window: np.ndarray, plan: DftPlan) -> tf.Tensor:
    """[rows, length] to [rows, bins], in the order of `plan.bins`."""
    if isinstance(plan, DenseDft):
        return power_by_matrix(frames, fold_frame_steps(plan.matrix(), window, stage.preemphasis, stage.remove_mean))
    return _factored_power(waveform.prepare_frames(frames, stage), window, plan)


def power_by_matrix(frames: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    return tf.square(ops.long_matmul(frames, matrix.real)) + tf.square(ops.long_matmul(frames, matrix.imag))


def _factored_power(frames: tf.Tensor, window: np.ndarray, plan: FactoredDft) -> tf.Tensor:
    frames, window = ops.pad_time(frames, 0, plan.width - plan.length), np.pad(window, (0, plan.width - plan.length))
    tables = _sum_and_difference(frames, window) if plan.halved else [ops.affine(frames, window)]
    powers = []
    for table, residues in zip(tables, plan.branches, strict=True):
        real, imaginary = (_across_compact if plan.compact else _across_grouped)(table, residues, plan)
        powers.append(tf.reshape(tf.square(real) + tf.square(imaginary), [-1, len(residues), len(plan.zones)]))
    return tf.reshape(tf.transpose(ops.concat(powers, 1), [0, 2, 1]), [-1, len(plan.bins)])


def _sum_and_difference(frames: tf.Tensor, window: np.ndarray) -> list[tf.Tensor]:
    """Of the two halves of the windowed frame. A depthwise filter applies the window on the way."""
    halves = tf.reshape(frames, [1, -1, 2, len(window) // 2])
    filters = [window.reshape(2, -1) * [[1], [sign]] for sign in (1, -1)]
    return [tf.nn.depthwise_conv2d(halves, ops.constant(f[None, :, :, None]), [1, 1, 1, 1], "VALID") for f in filters]


def _down(table: tf.Tensor, matrix: np.ndarray, plan: FactoredDft) -> tf.Tensor:
    """A DFT down each column, as one FULLY_CONNECTED: [frames, matrix columns, table columns]."""
    columns = tf.transpose(tf.reshape(table, [-1, plan.rows, plan.columns]), [0, 2, 1])
    x = tf.reshape(columns, [-1, plan.rows]) @ ops.constant(matrix)
    return tf.transpose(tf.reshape(x, [-1, plan.columns, matrix.shape[1]]), [0, 2, 1])


def _across_grouped(table: tf.Tensor, residues: np.ndarray, plan: FactoredDft) -> list[tf.Tensor]:
    """A grouped convolution gives each residue a matrix of its own, with its rotation folded in."""
    x = tf.reshape(_down(table, interleaved(plan.down(residues)), plan), [1, -1, 1, 2 * len(residues) * plan.columns])
    kernel = np.moveaxis(plan.across(residues), 0, 2).reshape(1, 1, 2 * plan.columns, -1)
    return [tf.nn.conv2d(x, ops.constant(part), 1, "VALID") for part in (kernel.real, kernel.imag)]


def _across_compact(table: tf.Tensor, residues: np.ndarray, plan: FactoredDft) -> list[tf.Tensor]:
    down, twiddles = plan.down(residues), plan.twiddles(residues).ravel()
    x = tf.reshape(_down(table, np.hstack([down.real, down.imag]), plan), [1, -1, 2, len(twiddles)])
    # With (real, imaginary) as a picture two pixels wide, a complex product is a three-tap depthwise filter.
    taps = np.stack([twiddles.imag, twiddles.real, -twiddles.imag])[None, :, :, None]
    x = tf.nn.depthwise_conv2d(x, ops.constant(taps), [1, 1, 1, 1], "SAME")
    # Real and imaginary rows alternate. A convolution reads both where they lie, which saves a transpose.
    x = tf.reshape(x, [1, -1, len(residues), plan.columns])
    kernel = plan.across(np.zeros(1, int))[0, :, None]
    return [tf.nn.conv2d(x, ops.constant(part), [2, 1], "VALID") for part in (kernel.real, kernel.imag)]


def in_bin_order(spectrum: tf.Tensor, plan: DftPlan) -> tf.Tensor:
    if isinstance(plan, DenseDft):
        return spectrum
    return tf.gather(spectrum, np.unique(plan.bins, return_index=True)[1].astype(np.int32), axis=1)


def banded_matmul(x: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    """`x @ matrix`, leaving out the blocks that are all zero."""
    return ops.concat([x[:, b.rows] @ ops.constant(matrix[b.rows, b.bands]) for b in plan_blocks(matrix)])
