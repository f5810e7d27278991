"""A recurrence over any number of steps, with a WHILE op.

A loop copies all that it changes in every round, so collecting each step's result there would take quadratic time.
This one keeps only the value at the start of each block of steps. All the blocks are then run again, side by side.
"""

from typing import TYPE_CHECKING

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.lowering.array_ops import Step
from tflite_mel.lowering.slicing import unrolled

from . import operators
from .builder import Tensor

if TYPE_CHECKING:
    from .float_builder import FloatBuilder

#: Up to so many steps are written out one by one, which every runtime takes.
MOST_UNROLLED = 256
_BLOCK = 32


def scan(builder: "FloatBuilder", step: Step, x: Tensor, start: Tensor) -> Tensor:
    """As `FloatOps.scan`."""
    batch, steps, width = x.shape
    if steps and steps <= MOST_UNROLLED:
        return unrolled(builder, step, x, start)
    padded = builder.pad_time(x, 0, _BLOCK - 1)
    blocks = builder.trim_like(padded, padded[:, _BLOCK - 1 :: _BLOCK], _BLOCK).reshape(batch, -1, _BLOCK * width)
    starts = _starts_of_blocks(builder, step, blocks, start)
    results = unrolled(builder, step, blocks.reshape(-1, _BLOCK, width), starts.reshape(-1, 1, width))
    return builder.trim_like(results.reshape(batch, -1, width), x)


def _starts_of_blocks(builder: "FloatBuilder", step: Step, blocks: Tensor, start: Tensor) -> Tensor:
    batch, _, width = start.shape
    count = builder.count(blocks)
    count = count.reshape(1) if isinstance(count, Tensor) else builder._floats(count.ravel())
    variables = [builder._floats(np.zeros(1)), count, blocks, start, blocks[:, :, :width]]

    def graph() -> tuple["FloatBuilder", list[Tensor]]:
        inner = type(builder)()
        return inner, [inner.input(x.sizes, free_axis=x.free_axis) for x in variables]

    test, (done, wanted, *_) = graph()
    left = wanted - done
    test.finish(test._op("CAST", [left.index], left, dtype="bool"))

    body, (done, wanted, all_blocks, value, starts) = graph()
    # Each round's start goes in at the end, and moves to its place as the later ones follow.
    starts = body.concat([starts, value], 1)[:, 1:]
    block = body.take(all_blocks, done, 1).reshape(batch, _BLOCK, width)
    for index in range(_BLOCK):
        value = step(body, value, block[:, index : index + 1])
    body.finish(done + 1.0, wanted, all_blocks, value, starts)

    first = 1 + len(builder.inner_models)
    builder.inner_models += [test.model, body.model]
    inputs, results = [*map(builder._stored, variables)], [builder._add_tensor(x, "float32") for x in variables]
    loop = operators.new_operator(builder.model, "WHILE", inputs, -1, schema.WhileOptionsT(first, first + 1))
    loop.outputs = [x.index for x in results]
    builder.model.subgraphs[0].operators.append(loop)
    return results[-1]
