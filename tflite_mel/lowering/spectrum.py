"""The power spectrum as matrix products. `dft_plans` explains the factoring."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tflite_mel.ir.framing import Framing
from tflite_mel.lowering.array_ops import FloatOps, Tensor
from tflite_mel.lowering.dft_plans import DftPlan, FactoredDft, interleaved
from tflite_mel.lowering.slicing import split_frames

#: The terms that one product may add up.
RUN = 128


def as_rows(xp: FloatOps, x: Tensor) -> Tensor:
    """Returns the frames of all clips, one after another."""
    return xp.reshape(x, -1, x.shape[-1])


def matmul_in_runs(xp: FloatOps, rows: Tensor, matrix: np.ndarray, terms: int = RUN) -> Tensor:
    """Multiplies in short runs that are added in pairs. Over one long run, a kernel's rounding piles up."""
    runs = [slice(start, min(start + terms, len(matrix))) for start in range(0, len(matrix), terms)]
    return sum_in_pairs([xp.matmul(rows[:, run], matrix[run]) for run in runs])


def sum_in_pairs(terms: list[Tensor]) -> Tensor:
    """Adds the terms in pairs, so that each goes through few additions."""
    while len(terms) > 1:
        terms = [sum(terms[i + 1 : i + 2], terms[i]) for i in range(0, len(terms), 2)]
    return terms[0]


def dense_power(xp: FloatOps, rows: Tensor, matrix: np.ndarray) -> Tensor:
    """Returns the power of [rows, length] as [rows, bins], by a complex matrix."""
    return _sum_of_squares(xp, (matmul_in_runs(xp, rows, part) for part in (matrix.real, matrix.imag)))


def _sum_of_squares(xp: FloatOps, parts: Iterator[Tensor]) -> Tensor:
    """Each part is squared before the next is made, which packs into a smaller arena."""
    real, imaginary = (xp.unary("square", part) for part in parts)
    return real + imaginary


def factored_power(xp: FloatOps, rows: Tensor, window: np.ndarray, plan: FactoredDft) -> Tensor:
    """Returns the power of [rows, length] as [rows, bins], in the order of `plan.bins`."""
    rows, window = xp.pad_time(rows, 0, plan.width - plan.length), np.pad(window, (0, plan.width - plan.length))
    if not plan.halved:
        return _power_of_branches(xp, [rows * window], plan)
    # A depthwise filter adds or subtracts the halves, and applies the window on the way.
    halves = xp.reshape(rows, 1, -1, 2, plan.width // 2)
    return _power_of_branches(xp, [xp.depthwise(halves, taps[None]) for taps in _sum_and_difference(window)], plan)


def shares_halves(framing: Framing, plan: DftPlan) -> bool:
    """Whether each frame's second half is the first half of a later frame. A compact plan keeps to plainer ops."""
    is_halved = isinstance(plan, FactoredDft) and plan.halved and not plan.compact
    return is_halved and framing.length == plan.n_fft and plan.n_fft // 2 % framing.hop == 0


def power_of_shared_halves(
    xp: FloatOps, signal: Tensor, framing: Framing, window: np.ndarray, plan: FactoredDft
) -> Tensor:
    """Returns what `factored_power` does, but from the samples. Framing then copies only half as much."""
    half = framing.length // 2
    halves = split_frames(xp, signal, replace(framing, length=half))
    picture = xp.reshape_batched(halves, halves, 1, half)
    filters = [taps[:, None] for taps in _sum_and_difference(window)]
    return _power_of_branches(xp, [xp.depthwise(picture, taps, dilation=half // framing.hop) for taps in filters], plan)


def _sum_and_difference(window: np.ndarray) -> list[np.ndarray]:
    return [window.reshape(2, -1) * [[1], [sign]] for sign in (1, -1)]


def _power_of_branches(xp: FloatOps, branches: list[Tensor], plan: FactoredDft) -> Tensor:
    powers = []
    for branch, residues in zip(branches, plan.branches, strict=True):
        power = _sum_of_squares(xp, parts(xp, branch, residues, plan))
        powers.append(xp.reshape(power, -1, len(residues), len(plan.zones)))
    return xp.reshape(xp.transpose(xp.concat(powers, 1), 0, 2, 1), -1, len(plan.bins))


def parts(xp: FloatOps, frames: Tensor, residues: np.ndarray, plan: FactoredDft) -> Iterator[Tensor]:
    """Yields the real and the imaginary parts of these residues' bins. Each holds [frames, residues, zones]."""
    return (_across_compact if plan.compact else _across_grouped)(xp, frames, residues, plan)


def _down(xp: FloatOps, frames: Tensor, matrix: np.ndarray, plan: FactoredDft) -> Tensor:
    """Does a DFT down each column in one FULLY_CONNECTED. Returns [frames, the matrix's columns, the frame's]."""
    columns = xp.transpose(xp.reshape(frames, -1, plan.rows, plan.columns), 0, 2, 1)
    x = xp.matmul(as_rows(xp, columns), matrix)
    return xp.transpose(xp.reshape(x, -1, plan.columns, matrix.shape[1]), 0, 2, 1)


def _across_grouped(xp: FloatOps, frames: Tensor, residues: np.ndarray, plan: FactoredDft) -> Iterator[Tensor]:
    """A grouped convolution gives each residue a matrix of its own, with its rotation folded in.

    A BATCH_MATMUL would be up to 13% faster on LiteRT, but is 33 to 50% slower on tflite-runtime.
    """
    x = _down(xp, frames, interleaved(plan.down(residues)), plan)
    x = xp.reshape(x, 1, -1, 1, 2 * len(residues) * plan.columns)
    kernel = np.moveaxis(plan.across(residues), 0, 2).reshape(1, 1, 2 * plan.columns, -1)
    return (xp.convolve(x, part) for part in (kernel.real, kernel.imag))


def _across_compact(xp: FloatOps, frames: Tensor, residues: np.ndarray, plan: FactoredDft) -> Iterator[Tensor]:
    down, twiddles = plan.down(residues), plan.twiddles(residues).ravel()
    x = xp.reshape(_down(xp, frames, np.hstack([down.real, down.imag]), plan), 1, -1, 2, len(twiddles))
    # With (real, imaginary) as a picture two pixels wide, a complex product is a three-tap depthwise filter.
    x = xp.depthwise(x, np.stack([twiddles.imag, twiddles.real, -twiddles.imag])[None], pads=True)
    # Real and imaginary rows alternate. A convolution reads both where they lie, which saves a transpose.
    x = xp.reshape(x, 1, -1, len(residues), plan.columns)
    kernel = plan.across(np.zeros(1, int))[0, :, None]
    return (xp.convolve(x, part, stride=2) for part in (kernel.real, kernel.imag))
