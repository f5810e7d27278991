"""Each frame of the samples times a matrix, for frames that are long and overlap."""

from dataclasses import replace

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing
from tflite_mel.lowering import slicing
from tflite_mel.lowering.array_ops import FloatOps, Tensor
from tflite_mel.lowering.cost import XNNPACK
from tflite_mel.lowering.spectrum import RUN, as_rows, matmul_in_runs, sum_in_pairs

#: Summing a column makes it about `rate / (2 pi f)` times as large. This is for an `f` of a 125th of the rate.
_HIGH_PASS_GAIN = 20
#: Shorter rows would take too many ops.
_LEAST_HOP = 64
#: Of each column. A window that was made in float32 is as far off.
_BASIS_ERROR = 1e-7
#: Finding a basis may take this many products, which is about a second.
_MOST_WORK = 2**31


def suits(op: ops.Matrix, framing: Framing) -> bool:
    """Whether `framed_product` is faster or more exact than making the frames first."""
    return op.in_runs and (_works_on_rows(op, framing) or _is_high_pass(op.values(), framing))


def framed_product(xp: FloatOps, x: Tensor, framing: Framing, op: ops.Matrix) -> Tensor:
    """Multiplies each frame of [batch, samples] by the op's matrix, and returns [batch, frames, columns]."""
    matrix, product = op.values(), _on_rows if _works_on_rows(op, framing) else _on_frames
    if not _is_high_pass(matrix, framing):
        return xp.reshape_batched(product(xp, x, framing, matrix), x, op.columns)
    # Audio is strongest at low frequencies. In the steps between samples they are faint, and cause less noise.
    summed, previous = np.cumsum(matrix[::-1], 0)[::-1], slicing.delayed(xp, x, 1)
    of_steps = product(xp, x - previous, framing, summed)
    before = previous[:, : 1 - framing.length or None : framing.hop]
    return xp.reshape_batched(of_steps + xp.matmul(xp.reshape(before, -1, 1), summed[:1]), x, op.columns)


def _is_high_pass(matrix: np.ndarray, framing: Framing) -> bool:
    """Whether every column leaves out the lowest frequencies."""
    summed, own = (np.linalg.norm(each, axis=0) for each in (np.cumsum(matrix[::-1], 0), matrix))
    return not (framing.before or framing.after) and bool(np.all(summed <= _HIGH_PASS_GAIN * own))


def _works_on_rows(op: ops.Matrix, framing: Framing) -> bool:
    return op.folds and _LEAST_HOP <= framing.hop <= framing.length // 2


def _on_frames(xp: FloatOps, x: Tensor, framing: Framing, matrix: np.ndarray) -> Tensor:
    return matmul_in_runs(xp, as_rows(xp, slicing.split_frames(xp, x, framing)), matrix)


def _on_rows(xp: FloatOps, x: Tensor, framing: Framing, matrix: np.ndarray) -> Tensor:
    """Copying the frames would take longer than the product, so the samples stay in rows of one hop.

    Each row meets the matrix's block for each place that it has in a frame.
    """
    if framing.pad_mode != "zeros":
        x, framing = slicing.pad(xp, x, framing), Framing(framing.length, framing.hop)
    hop, (whole, rest) = framing.hop, divmod(framing.length, framing.hop)
    rows = slicing.split_frames(xp, x, replace(framing, length=hop, after=framing.after + -rest % hop))

    def products(source: Tensor, steps: slice, block: np.ndarray) -> list[Tensor]:
        runs = np.array_split(np.arange(len(block)), max(1, round(len(block) / RUN)))
        return [xp.matmul(as_rows(xp, source[:, steps, run[0] : run[-1] + 1]), block[run]) for run in runs]

    last = whole - (not rest)
    places = [slice(place, place - last or None) for place in range(last + 1)]
    blocks, source = matrix[: whole * hop].reshape(whole, hop, -1), rows
    if (basis := _narrow_basis(blocks)) is not None:
        source = xp.reshape_batched(sum_in_pairs(products(rows, slice(None), basis)), rows, basis.shape[1])
        blocks = basis.T @ blocks
    terms = [term for place, block in zip(places, blocks, strict=False) for term in products(source, place, block)]
    # The last row runs past the frame's end. In the basis, what lies there would not cancel exactly.
    return sum_in_pairs(terms + (products(rows, places[-1], matrix[whole * hop :]) if rest else []))


def _narrow_basis(blocks: np.ndarray) -> np.ndarray | None:
    """Returns a basis, [hop, rank], if that saves products. Columns of few frequencies need little from each row."""
    count, hop, columns = blocks.shape
    if blocks.size * hop > _MOST_WORK:
        return None
    sizes = np.linalg.norm(blocks, axis=(0, 1))
    side_by_side = np.hstack(list(blocks / np.where(sizes, sizes, 1)))
    basis, weights, parts = np.linalg.svd(side_by_side, full_matrices=False)
    squares = ((weights[:, None] * parts) ** 2).reshape(-1, count, columns).sum(1)
    left_out = np.cumsum(squares[::-1], 0).max(1)
    rank = max(1, int(np.sum(left_out > _BASIS_ERROR**2)))
    cost = XNNPACK.matmul(hop, rank) + count * XNNPACK.matmul(rank, columns)
    return basis[:, :rank] if cost < 0.75 * count * XNNPACK.matmul(hop, columns) else None
