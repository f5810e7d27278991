"""The real and imaginary parts of a DFT, as two small DFTs with a rotation between them."""

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.lowering.array_ops import FloatOps, Lowering, Tensor


def _constants(op: ops.Dft) -> list[np.ndarray]:
    """Returns the cosines and the sines of the DFT down the columns, of the rotation, and of the DFT across."""
    rows, columns = op.factors

    def waves(size: int, count: int, period: int) -> np.ndarray:
        return np.exp(-2j * np.pi * (np.outer(np.arange(size), np.arange(count)) % period) / period)

    rotation, across = waves(columns, rows, op.n_fft).ravel(), waves(columns, columns // 2 + 1, columns)
    matrices = waves(rows, rows, rows), rotation, np.vstack([across, 1j * across])
    return [part for matrix in matrices for part in (matrix.real, matrix.imag)]


def _dft(xp: FloatOps, op: ops.Dft, frames: Tensor, *constants: Tensor) -> Tensor:
    """Each frame is laid out in rows. Bin `r + rows * c` then comes out at row `r` and column `c`."""
    (rows, columns), bins, length = op.factors, op.n_fft // 2 + 1, frames.shape[-1]
    down, (cosines, sines), across = constants[:2], constants[2:4], constants[4:]

    def transposed(x: Tensor, height: int, width: int, then: int) -> Tensor:
        return xp.reshape(xp.transpose(xp.reshape(x, -1, height, width), 0, 2, 1), -1, then)

    x = xp.reshape(frames, -1, length)
    x = transposed(xp.pad_time(x, 0, op.n_fft - length) if length < op.n_fft else x, rows, columns, rows)
    real, imaginary = (xp.reshape(xp.matmul(x, part), -1, op.n_fft) for part in down)
    rotated = xp.concat([real * cosines - imaginary * sines, real * sines + imaginary * cosines], 1)
    x, kept = transposed(rotated, 2 * columns, rows, 2 * columns), columns // 2 + 1
    parts = [transposed(xp.matmul(x, part), rows, kept, rows * kept)[:, :bins] for part in across]
    return xp.reshape_batched(xp.concat(parts, 1), frames, 2 * bins)


LOWERINGS: dict[type[ops.Op], Lowering] = {ops.Dft: Lowering(_dft, _constants)}
