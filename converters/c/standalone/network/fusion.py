"""Merges chains of ops that work value by value into one loop, so that what lies between them is never stored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .loops import by_formula
from .program import Buffer, Cells, Formula, Instruction, Program, offsets_of

#: A loop with more inputs would have too few registers for its pointers.
_MOST_INPUTS = 6


def fused(program: Program, instructions: Sequence[Instruction], kept: Sequence[Cells]) -> list[Instruction]:
    """Returns the instructions, of which each formula has taken in those that only it reads. The `kept` stay stored."""
    reads = [*kept, *(x for each in instructions for x in each.reads)]
    uses = Counter(buffer for x in reads for buffer in program.buffers_of(x))
    makers: dict[Buffer, Instruction] = {}
    for each in instructions:
        if formula := each.formula:
            operands, inputs = list(formula.operands), len(formula.operands)
            for number, x in enumerate(formula.inputs):
                [buffer, *others] = program.buffers_of(x)
                inner = makers[buffer].formula if buffer in makers and uses[buffer] == 1 and not others else None
                # A value that is broadcast would be worked out again for each use.
                if inner and x.addresses.size <= buffer.size and inputs + len(inner.inputs) - 1 <= _MOST_INPUTS:
                    operands[number], inputs = _at(inner, offsets_of(x.addresses)), inputs + len(inner.inputs) - 1
                    del makers[buffer]
            each = by_formula(each.result, replace(formula, operands=tuple(operands)))
        makers[program.buffers_of(each.result)[0]] = each
    return list(makers.values())


def _at(formula: Formula, places: np.ndarray) -> Formula:
    """Returns the formula for some of its values."""
    operands = (_at(x, places) if isinstance(x, Formula) else x.taken(places) for x in formula.operands)
    return replace(formula, operands=tuple(operands))
