"""The DFT in int8. It gives its result at several ranges, each finer than the last and saturating sooner."""

from dataclasses import dataclass

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.lowering import dft_plans
from tflite_mel.lowering.dft_plans import DenseDft, fold_frame_steps, interleaved

from ..builder import Tensor
from .builder import IntegerBuilder
from .values import Frames


@dataclass(frozen=True)
class Spectrum:
    """The DFT of each frame."""

    #: Each is [1, rows, bins, 2], with real and imaginary parts last. Full scale is `top / ratio ** index`.
    ranges: list[Tensor]
    top: float
    ratio: int
    bins: np.ndarray
    #: What each bin was divided by.
    bin_scales: np.ndarray


def int8_spectrum(g: IntegerBuilder, source: Frames, window: np.ndarray, n_fft: int, wanted: range) -> Spectrum:
    """Eight bits leave no room for a result between two stages, so this DFT is dense. The window peaks at 1."""
    frames, plan = source.rows, DenseDft(n_fft, len(window), wanted)
    if plan.weights > dft_plans.MAX_WEIGHTS:
        raise MelError("int8 has no integer form of a DFT this large. The nearest mode is --precision int16x8")
    matrix = fold_frame_steps(plan.matrix(), window, source.emphasis.coefficient, source.emphasis.remove_mean)
    if source.previous:
        frames, matrix = g.concat([frames, source.previous]), np.vstack([matrix, -source.preemphasis * matrix])
    # Pre-emphasis leaves the low bins tiny weights. Each bin gets all eight bits, and the mel matrix undoes that.
    bin_scales = np.maximum(abs(matrix).max(0), 1e-9)
    matrix = matrix / bin_scales
    top, ratio = (float(abs(matrix).sum(0).max()) or 1.0) * frames.top, 4
    # Rounding the running sum keeps each column's total right, so an offset or loud bass leaks far less.
    codes = np.diff(np.rint(np.cumsum(interleaved(matrix) * 126, 0)), axis=0, prepend=0)
    scales = [ratio**index / top / 126 for index in range(7)]
    ranges = [g.matmul(frames, codes * scale, 1.0, step=scale) for scale in scales]
    return Spectrum([x.reshape(1, frames.shape[0], -1, 2) for x in ranges], top, ratio, plan.bins, bin_scales)
