"""A network as a list of instructions on buffers.

A tensor that is not constant is an array of addresses, each of which names a buffer and a place in it. Slices, reshapes
and concatenations only rearrange those addresses, so they cost nothing until a kernel needs its input in one piece.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from numpy.typing import DTypeLike

from ..code import Code

#: An address is a buffer's number, shifted by this, plus an offset in the buffer's elements.
_OFFSET_BITS = 32
Kind = Literal["work", "state", "features", "constant"]


class Unsupported(Exception):
    """An op has no C form. The message, which may be empty, follows the op's name and says in which use."""


@dataclass(frozen=True, eq=False)
class Buffer:
    """An array in the C. One of the kind "work" shares its memory with others."""

    number: int
    kind: Kind
    dtype: np.dtype
    size: int
    values: np.ndarray | None = None

    @property
    def cells(self) -> "Cells":
        """All of it, as a flat tensor."""
        return Cells((self.number << _OFFSET_BITS) + np.arange(self.size), self.dtype)


@dataclass(frozen=True, eq=False)
class Cells:
    """A tensor that is worked out as the C runs."""

    addresses: np.ndarray
    dtype: np.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The tensor's shape."""
        return self.addresses.shape

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> "Cells":
        """Returns the same values, rearranged as `move` rearranges an array."""
        return Cells(np.asarray(move(self.addresses)), self.dtype)

    def taken(self, places: np.ndarray) -> "Cells":
        """Returns the values at these places of the flat tensor."""
        return Cells(self.addresses.ravel()[places], self.dtype)

    def reshape(self, *shape: int) -> "Cells":
        """Returns the same values in another shape."""
        return Cells(self.addresses.reshape(shape), self.dtype)


#: A constant is a plain array.
Value = Cells | np.ndarray


@dataclass(frozen=True, eq=False)
class Formula:
    """The C for each value of a result, from that of each operand. The expression calls those a, b and c."""

    title: str
    dtype: np.dtype
    expression: str
    #: Each is flat, and as long as the result.
    operands: tuple["Formula | Cells", ...]
    #: What the expression calls `table`.
    table: np.ndarray | None = None

    @property
    def inputs(self) -> list[Cells]:
        """The tensors that it reads, from left to right."""
        return [each for x in self.operands for each in (x.inputs if isinstance(x, Formula) else [x])]

    @property
    def titles(self) -> str:
        """The names of its ops, in the order in which they run."""
        return ", ".join([*(x.titles for x in self.operands if isinstance(x, Formula)), self.title])


class Places(Protocol):
    """Where everything lies, once memory has been planned."""

    code: Code

    def buffer(self, address: int) -> Buffer:
        """Returns the buffer that holds an address."""

    def placed(self, addresses: np.ndarray) -> np.ndarray:
        """Returns the addresses as they are once the unused parts of the states have been left out."""

    def pointer(self, address: int) -> str:
        """Returns the C for a pointer to a placed address."""

    def start_of(self, x: Cells) -> str:
        """Returns the C for a pointer to a tensor that lies in one piece."""


@dataclass(eq=False)
class Instruction:
    """Some statements that fill `result`. They are written only if the result turns out to be needed."""

    title: str
    result: Cells
    reads: Sequence[Cells]
    write: Callable[[Places], list[str]]
    scratch: Cells | None = None
    products: int = 0
    #: For an op that works value by value, all that `write` writes.
    formula: Formula | None = None
    #: For an op with no C form, its name and use.
    missing: str | None = None


def buffer_numbers(addresses: np.ndarray) -> np.ndarray:
    """Returns the number of each address's buffer."""
    return addresses >> _OFFSET_BITS


def offsets_of(addresses: np.ndarray) -> np.ndarray:
    """Returns each address's place in its buffer."""
    return addresses & (2**_OFFSET_BITS - 1)


@dataclass
class Program:
    """The instructions so far, each after those whose results it reads."""

    buffers: list[Buffer] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    #: The name of the op that is being compiled.
    title: str = ""
    #: Whether a layer leaves out rounding that the reference kernels have.
    drops_rounding: bool = False

    def new(self, shape: Sequence[int], dtype: DTypeLike, kind: Kind = "work") -> Cells:
        """Returns the whole of a new buffer."""
        return self._cells_of(Buffer(len(self.buffers), kind, np.dtype(dtype), math.prod(shape))).reshape(*shape)

    def cells(self, x: Value) -> Cells:
        """Returns a tensor as addresses. A constant gets a buffer, with just one element if all of it is the same."""
        if isinstance(x, Cells):
            return x
        values = x.ravel()[:1] if np.all(x.ravel() == x.ravel()[:1]) else x.ravel()
        held = self._cells_of(Buffer(len(self.buffers), "constant", x.dtype, values.size, values))
        return held.moved(lambda addresses: np.broadcast_to(addresses, x.size).reshape(x.shape))

    def add(
        self,
        result: Cells,
        reads: Sequence[Cells],
        write: Callable[[Places], list[str]],
        scratch: Cells | None = None,
        products: int = 0,
    ) -> Cells:
        """Adds an instruction, and returns its result."""
        self.instructions.append(Instruction(self.title, result, reads, write, scratch, products))
        return result

    def add_missing(self, result: Cells, reads: Sequence[Cells], missing: str) -> Cells:
        """Adds an instruction that cannot be written, which is an error only if its result is needed."""
        self.instructions.append(Instruction(self.title, result, reads, lambda places: [], missing=missing))
        return result

    def buffers_of(self, x: Cells) -> list[Buffer]:
        """Returns the buffers in which a tensor lies."""
        return [self.buffers[number] for number in np.unique(buffer_numbers(x.addresses))]

    def _cells_of(self, buffer: Buffer) -> Cells:
        self.buffers.append(buffer)
        return buffer.cells
