"""The portable DFT and mel stages, on frames as rows."""

import numpy as np
import tensorflow as tf

from tflite_mel.constants.dft import DenseDft, DftPlan, FactoredDft, fold_frame_steps
from tflite_mel.constants.mel import plan_blocks
from tflite_mel.graph import ops, waveform
from tflite_mel.spec.stages import Frames


def power_spectrum(frames: tf.Tensor, stage: Frames, window: np.ndarray, plan: DftPlan) -> tf.Tensor:
    """[rows, length] to [rows, bins], in the order of `plan.bins`."""
    if isinstance(plan, DenseDft):
        return power_by_matrix(frames, fold_frame_steps(plan.matrix(), window, stage.preemphasis, stage.remove_mean))
    return _factored_power(waveform.taper(frames, stage, window), plan)


def power_by_matrix(frames: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    return tf.square(ops.long_matmul(frames, matrix.real)) + tf.square(ops.long_matmul(frames, matrix.imag))


def _factored_power(frames: tf.Tensor, plan: FactoredDft) -> tf.Tensor:
    rows, columns, residues = plan.rows, plan.columns, plan.residues
    table = tf.reshape(ops.pad_time(frames, 0, plan.width - plan.length), [-1, rows, columns])

    # A DFT down each column, as one FULLY_CONNECTED.
    down = plan.down()
    x = tf.reshape(tf.transpose(table, [0, 2, 1]), [-1, rows]) @ ops.constant(np.hstack([down.real, down.imag]))
    x = tf.transpose(tf.reshape(x, [-1, columns, 2 * residues]), [0, 2, 1])

    # With (real, imaginary) as a picture two pixels wide, a complex product is a three-tap depthwise filter.
    # Rotating here lets all residues share one small matrix in the next step.
    twiddles = plan.twiddles().ravel()
    taps = np.stack([twiddles.imag, twiddles.real, -twiddles.imag])[None, :, :, None]
    x = tf.nn.depthwise_conv2d(tf.reshape(x, [1, -1, 2, twiddles.size]), ops.constant(taps), [1, 1, 1, 1], "SAME")

    # A DFT across the columns. A convolution reads both parts where they lie, which saves a transpose.
    x = tf.reshape(x, [1, -1, residues, columns])  # Real and imaginary rows alternate.
    across = plan.across()
    real, imaginary = (
        tf.nn.conv2d(x, ops.constant(np.stack(pair)[:, None]), [2, 1], "VALID")
        for pair in ((across.real, -across.imag), (across.imag, across.real))
    )
    power = tf.reshape(tf.square(real) + tf.square(imaginary), [-1, residues, len(plan.zones)])
    return tf.reshape(tf.transpose(power, [0, 2, 1]), [-1, len(plan.bins)])


def in_bin_order(spectrum: tf.Tensor, plan: DftPlan) -> tf.Tensor:
    if isinstance(plan, DenseDft):
        return spectrum
    return tf.gather(spectrum, np.unique(plan.bins, return_index=True)[1].astype(np.int32), axis=1)


def banded_matmul(x: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    """`x @ matrix`, leaving out the blocks that are all zero."""
    return ops.concat([x[:, b.rows] @ ops.constant(matrix[b.rows, b.bands]) for b in plan_blocks(matrix)])
