"""Multiplying by only the non-zero parts of a banded matrix, such as a mel filterbank."""

from dataclasses import dataclass

import numpy as np

from tflite_mel.lowering.array_ops import FloatOps, Tensor
from tflite_mel.lowering.cost import XNNPACK, Costs

#: With no vectors to fill, a block may end at any band. Trying no more ends than this keeps planning quick.
_MOST_CUTS = 80


def banded_product(xp: FloatOps, rows: Tensor, matrix: np.ndarray) -> Tensor:
    """Multiplies the rows by the matrix, and leaves out its blocks of zeros."""
    return xp.concat([xp.matmul(rows[:, b.rows], matrix[b.rows, b.bands]) for b in plan_blocks(matrix, xp.costs)])


def in_order_of(bins: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Returns the matrix for a spectrum whose columns hold these bins. A bin that appears twice counts once."""
    distinct, columns = np.unique(bins, return_index=True)
    reordered = np.zeros((len(bins), matrix.shape[1]))
    reordered[columns] = matrix[distinct]
    return reordered


@dataclass(frozen=True)
class Block:
    """A part of a matrix."""

    rows: slice
    bands: slice


def plan_blocks(matrix: np.ndarray, costs: Costs = XNNPACK) -> list[Block]:
    """Returns the cheapest cover of a banded matrix's non-zero entries by blocks of whole vectors of bands."""
    used = matrix != 0
    first = np.where(used.any(0), used.argmax(0), len(matrix))
    stop = np.where(used.any(0), len(matrix) - used[::-1].argmax(0), 0)
    # Cuts count from the top, so that the part-filled vector falls to the narrow bands at the bottom.
    spacing = -(-matrix.shape[1] // _MOST_CUTS) if costs.is_scalar else costs.lanes
    cuts = [0, *range(matrix.shape[1], 0, -spacing)[::-1]]
    best: dict[int, tuple[float, list[Block]]] = {0: (0.0, [])}
    for index, end in enumerate(cuts[1:], 1):
        options = []
        for begin in cuts[:index]:
            low, high = int(first[begin:end].min()), int(stop[begin:end].max())
            rows = slice(low, high) if low < high else slice(0, 1)
            height = rows.stop - rows.start
            cost = (
                costs.matmul(height, end - begin) + height * (costs.move + costs.weight * (end - begin)) + 2 * costs.op
            )
            options.append((best[begin][0] + cost, [*best[begin][1], Block(rows, slice(begin, end))]))
        best[end] = min(options, key=lambda option: option[0])
    return best[cuts[-1]][1]
