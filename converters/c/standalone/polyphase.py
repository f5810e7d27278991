"""A resampling filter's kernel in C, and its taps in the order in which that reads them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tflite_mel.filters.resampling import Polyphase

from ..text import block
from .code import Code

#: With vectors, the taps of this many neighbouring outputs lie side by side.
WIDE_GROUP = 8
#: The most taps in one turn of the inner loop. With vectors, they share the registers with many sums.
LONGEST_BUNDLE, _LONGEST_WIDE_BUNDLE = 16, 2
#: No processor's ROWS_AT_ONCE is higher than this, with vectors and without.
_MOST_WIDE_ROWS, _MOST_ROWS = 12, 8
#: A cycle is made a whole number of groups if it then has no more outputs than this.
_LONGEST_WHOLE_CYCLE = 40


class Strands(NamedTuple):
    """Some of a group's taps: `spacing` strands that interleave, each of `bundles` bundles of `bundle` taps."""

    spacing: int
    bundles: int
    bundle: int

    @property
    def order(self) -> np.ndarray:
        """The place of each tap among the inputs. The strands take turns, with a bundle each."""
        return np.arange(math.prod(self)).reshape(self.bundles, self.bundle, self.spacing).swapaxes(1, 2).ravel()


@dataclass(frozen=True, eq=False)
class TapTable:
    """A filter that makes `outputs` samples of each `inputs`, which is a cycle."""

    outputs: int
    inputs: int
    #: A group's first taps are in strands whose taps lie a cycle apart, and the rest follow in one strand.
    spaced: Strands
    rest: Strands
    #: The shape is [groups, taps, outputs in a group].
    taps: np.ndarray

    @property
    def ways(self) -> int:
        """The partial sums of each row. A long cycle gives few rows at once, whose vectors would wait on one sum."""
        return 2 if self.taps.shape[2] > 1 and not self.spaced.bundles else 1


def tap_table(polyphase: Polyphase, first_output: int, group: int) -> TapTable:
    """Returns the table for a cycle that starts at `first_output`, with the taps of `group` outputs side by side."""
    whole = math.lcm(polyphase.up, group)
    outputs = whole if whole <= _LONGEST_WHOLE_CYCLE else polyphase.up * math.ceil(group / polyphase.up)
    inputs, cycle = outputs * polyphase.down // polyphase.up, range(first_output, first_output + outputs)
    matrices = [polyphase.matrix(cycle[start : start + group]) for start in range(0, outputs, group)]
    length, longest = max(map(len, matrices)), LONGEST_BUNDLE if group == 1 else _LONGEST_WIDE_BUNDLE

    # Taps that lie a cycle apart meet the same samples in the next cycle, which saves loads.
    strand = length // inputs
    bundle = min(_bundle_sizes(strand, longest), key=lambda size: strand % size)
    spaced = Strands(inputs, strand // bundle if bundle > 1 else 0, bundle)
    left = length - math.prod(spaced)
    bundle = min(_bundle_sizes(left, longest), key=lambda size: -left % size)
    rest = Strands(1, math.ceil(left / bundle), bundle)

    order = np.concatenate([spaced.order, math.prod(spaced) + rest.order])
    padded = [np.pad(each, [(0, len(order) - len(each)), (0, group - each.shape[1])]) for each in matrices]
    return TapTable(outputs, inputs, spaced, rest, np.stack(padded)[:, order])


def write_kernel(table: TapTable, code: Code, about: str) -> str:
    """Writes the `sum_rows` of the library's `polyphase`, and returns its name."""
    group = table.taps.shape[2]
    sums = _MOST_ROWS if group == 1 else _MOST_WIDE_ROWS
    rows, ways = range(sums // table.ways), table.ways
    lines = ["const output_row zeros = {0};", f"output_row sums[] = {{{', '.join(['zeros'] * sums)}}};"]
    for part in (table.spaced, table.rest):
        # In a spaced strand, the products on a diagonal share their sample.
        diagonals = [
            " ".join(
                f"TAP({row * ways + tap % ways}, {row * table.inputs + tap * part.spacing}, {tap * group})"
                for row in rows
                if 0 <= (tap := diagonal - row) < part.bundle
            )
            for diagonal in range(len(rows) + part.bundle - 1)
        ]
        taps, stride = part.bundle * group, part.bundle * part.spacing
        head = f"for (const word *const end = taps + {math.prod(part) * group}; taps != end;"
        if part.spacing == 1:
            loop = block(f"{head} taps += {taps}, x += {stride})", diagonals)
        else:
            strands = block(
                f"for (const word *const last = x + {part.spacing}; x != last; taps += {taps}, x++)", diagonals
            )
            loop = block(f"{head} x += {stride - part.spacing})", [strands])
        lines += [loop] * bool(part.bundles)
    lines.append(" ".join(f"KEEP_ROW({row})" for row in rows))
    arrays = "word *to, int stride, const word *x, const word *taps"
    kernel = code.function(
        "INLINE void", "tap_kernel", f"const int count, const int ways, {arrays}", lines, f"{about}."
    )
    cases = block("switch (count)", [" ".join(f"WITH_ROWS({row + 1}, {ways}, {kernel})" for row in rows)])
    return code.function("static void", "sum_rows", f"int count, {arrays}", [cases], f"{about}, for any count of rows.")


def _bundle_sizes(taps: int, longest: int) -> range:
    """Returns the sizes of bundle that suit so many taps, with the largest first."""
    largest = max(min(taps, longest), 1)
    return range(largest, largest // 2, -1)
