"""Chooses the instructions that are needed, adds those that move the states on, and puts them all in order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...text import call
from .fusion import fused
from .loops import copied, copy_statements
from .program import Buffer, Cells, Instruction, Places, Program, buffer_numbers, offsets_of


def scheduled(
    program: Program,
    needed: Sequence[Instruction],
    results: Sequence[Cells],
    nexts: Mapping[Buffer, Cells],
    kept: Mapping[Buffer, np.ndarray],
) -> list[Instruction]:
    """Returns one call in order: the `needed` instructions, and those that move the `kept` offsets on."""
    before = len(program.instructions)
    updates = [
        update
        for state, offsets in kept.items()
        for update in _updates(program, state.cells.addresses[offsets], nexts[state].taken(offsets))
    ]
    stored = [*results, *(x for update in updates for x in update.reads)]
    return _Order(program, fused(program, [*needed, *program.instructions[before:]], stored), updates).instructions


def needed_for(
    program: Program, results: Sequence[Cells], nexts: Mapping[Buffer, Cells]
) -> tuple[list[Instruction], dict[Buffer, np.ndarray]]:
    """Returns the instructions that the `results` depend on, and the offsets in each state that those read.

    `nexts` has each state's next value. The other offsets, such as the front end's own, need no memory.
    """
    makers = {program.buffers_of(each.result)[0]: each for each in program.instructions if each.result.addresses.size}
    needed, is_kept = set[Instruction](), {state: np.zeros(state.size, bool) for state in nexts}
    waiting = list(results)
    while waiting:
        for buffer in program.buffers_of(x := waiting.pop()):
            if buffer in nexts:
                offsets = offsets_of(x.addresses[buffer_numbers(x.addresses) == buffer.number])
                new = offsets[~is_kept[buffer][offsets]]
                is_kept[buffer][new] = True
                waiting.append(nexts[buffer].taken(new))
            elif buffer in makers and makers[buffer] not in needed:
                needed.add(makers[buffer])
                waiting += makers[buffer].reads
    kept = {state: np.flatnonzero(mask) for state, mask in is_kept.items() if mask.any()}
    return [each for each in program.instructions if each in needed], kept


def _updates(program: Program, targets: np.ndarray, new: Cells) -> Iterator[Instruction]:
    """Yields the instructions that write a state in place. A window's older steps move down within it."""
    sources, program.title = new.addresses.copy(), "the state"
    is_state = np.isin(buffer_numbers(sources), [each.number for each in program.buffers if each.kind == "state"])
    moves_down = (buffer_numbers(sources) == buffer_numbers(targets)) & (sources >= targets)
    if (others := is_state & ~moves_down).any():
        sources[others] = copied(program, replace(new, addresses=sources[others])).addresses

    def update(places: np.ndarray, *, overlaps: bool) -> Instruction:
        target, source = (replace(new, addresses=each[places]) for each in (targets, sources))

        def write(at: Places) -> list[str]:
            if not overlaps:
                return copy_statements(at, target, source)
            return [f"{call('memmove', at.start_of(target), at.start_of(source), places.size * new.dtype.itemsize)};"]

        return Instruction(program.title, target, [source], write)

    moving = np.flatnonzero(moves_down & (sources != targets))
    breaks = np.flatnonzero((np.diff(targets[moving]) != 1) | (np.diff(sources[moving]) != 1)) + 1
    yield from (update(run, overlaps=True) for run in np.split(moving, breaks) if run.size)
    for number in np.unique(buffer_numbers(sources[~moves_down])):
        yield update(np.flatnonzero(buffer_numbers(sources) == number), overlaps=False)


class _Order:
    """An order that keeps buffers short-lived.

    What follows from the states alone waits until it is used. A part of a state is written as soon as its next value is
    there, and its old one is no longer needed.
    """

    def __init__(self, program: Program, computing: list[Instruction], updates: list[Instruction]) -> None:
        self._done: dict[Instruction, None] = {}
        makers = {program.buffers_of(each.result)[0]: each for each in computing}
        buffers = {each: [b for x in each.reads for b in program.buffers_of(x)] for each in (*computing, *updates)}
        self._after = {each: [makers[b] for b in read if b in makers] for each, read in buffers.items()}
        state_reads = {
            each: np.concatenate([x.addresses for x in each.reads], None)
            for each, read in buffers.items()
            if any(buffer.kind == "state" for buffer in read)
        }
        for update in updates:
            readers = (each for each, read in state_reads.items() if np.isin(read, update.result.addresses).any())
            self._after[update] += [each for each in readers if each is not update]

        waiting, hearing = list(updates), set[Instruction]()
        for each in computing:
            if hearing.intersection(self._after[each]) or any(b.kind == "features" for b in buffers[each]):
                hearing.add(each)
                self._place(each)
                while ready := [update for update in waiting if all(x in self._done for x in self._after[update])]:
                    self._done |= dict.fromkeys(ready)
                    waiting = [update for update in waiting if update not in self._done]
        for each in (*computing, *waiting):
            self._place(each)
        self.instructions = list(self._done)

    def _place(self, instruction: Instruction) -> None:
        stack = [instruction]
        while stack:
            if missing := [each for each in self._after[stack[-1]] if each not in self._done]:
                stack += reversed(missing)
            else:
                self._done[stack.pop()] = None
