"""Several lists of stages on one input."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from pydantic import Field, InstanceOf, field_serializer

from tflite_mel.errors import MelError
from tflite_mel.ir.node import Origin
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage
from tflite_mel.stages.chain import Chain, build_chain, with_origins

MAX_PATHS = 16
#: A file of more could be too deep to be read again.
MAX_LEVELS = 2
Join = Literal["bands", "sum", "difference", "product", "quotient", "maximum", "minimum"]
#: Each join has a function for the IR, and one for the reference.
_VALUE_BY_VALUE: dict[str, tuple[Callable[[Signal, Signal], Signal], Callable[[Array, Array], Array]]] = {
    "sum": (operator.add, np.add),
    "difference": (operator.sub, np.subtract),
    "product": (operator.mul, np.multiply),
    "quotient": (Signal.over, lambda a, b: a / np.where(b, b, 1)),
    "maximum": (Signal.maximum, np.maximum),
    "minimum": (Signal.minimum, np.minimum),
}


class Branches(Stage, kind="branches"):
    """Runs each of several lists of stages on its input, and joins their results.

    They must have the same frames: the same hop and the same number for any clip, or else one fixed number. To join
    them as channels, follow this with `output: {channels: N}`.
    """

    paths: tuple[tuple[InstanceOf[Stage], ...], ...] = Field(
        description="A list of lists of stages. An empty one passes the input on. `--set` counts them from 1, as in "
        "`branches.2.mel.bands=40`."
    )
    join: Join = Field(
        default="bands",
        description="Side by side, or value by value. There, a result with one band serves all bands of the others, "
        "and one with one frame serves all their frames. A `quotient` divides by 1 in place of 0.",
    )

    takes = ANY_VALUES
    examples = [
        {"paths": [[], [{"scale": {"factor": -0.5}}], [{"pool": {"function": "max"}}]], "join": "product"},
        {"paths": [[], [{"mfcc": {"coefficients": 5}}, {"deltas": {"width": 5}}]]},
        {"paths": [[], [{"summary": {"statistics": ["max"]}}]], "join": "difference"},
        {"paths": [[], [{"summary": {"statistics": ["min"], "per_band": False}}]], "join": "quotient"},
        {"paths": [[], [{"pool": {}}]], "join": "maximum"},
        {"paths": [["mean"], []], "join": "minimum"},
    ]

    @field_serializer("paths")
    def _write(self, paths: tuple[tuple[Stage, ...], ...]) -> list[list[dict[str, Any]]]:
        return [[{stage.name: stage.given_values()} for stage in path] for path in paths]

    def inner_stages(self, key: str) -> list[list[tuple[Origin, Stage]]]:
        return [with_origins(path, within=f"{key}.{number}.") for number, path in enumerate(self.paths, 1)]

    def _chains(self, x: Signal) -> list[Chain]:
        return [build_chain(x.noting(is_in_a_branch=True), path) for path in self.inner_stages(x.origin.key)]

    def build(self, x: Signal) -> Signal:
        return self.joined(x, [chain.result.described(origin=x.origin) for chain in self._chains(x)])

    def joined(self, x: Signal, results: list[Signal]) -> Signal:
        """Joins the `results` of the paths that start at `x`."""
        self._check_results(results, x.origin.key)
        first, *others = results
        notes = {"has_jumps": any(result.notes.get("has_jumps") for result in results)}
        if self.join != "bands":
            joined = functools.reduce(_VALUE_BY_VALUE[self.join][0], results)
            return joined.noting(is_in_a_branch=x.notes.get("is_in_a_branch"), kept=x.notes.get("kept", {}), **notes)
        joined = first.beside(*others).described(content="bands", notes={**x.notes, **notes})
        is_alike = all(first.scale and result.scale and first.scale.is_like(result.scale) for result in others)
        return (joined.like(first) if is_alike else joined).noting(branch_bands=[result.bands for result in results])

    def _check_results(self, results: list[Signal], key: str) -> None:
        shapes = [result.node.shape for result in results]
        for number, result in enumerate(results, 1):
            is_samples = result.content == "samples" and (self.join == "bands" or any(shapes))
            if is_samples or result.content in ("patches", "the output"):
                fix = "Add 'frames' to it" if is_samples else "Put that stage after the branches"
                raise MelError(f"Path {number} of '{key}' ends in {result.content}, which cannot be joined. {fix}.")
        if self.join != "bands" and len(set(shapes) - {(1,)}) > 1:
            counts = " and ".join(str(shape[0]) for shape in shapes)
            raise MelError(f"The paths of '{key}' give {counts} bands. For a {self.join}, each needs as many, or one.")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        results, before, after = [], xp.notes, []
        for path in self.paths:
            result, xp.notes = x, dict(before)
            for stage in path:
                result = stage.compute_reference(result, xp)
            results.append(result)
            after.append(xp.notes)
        xp.notes = {**(before if self.join == "bands" else after[0]), "kept": before.get("kept", {})}
        if sizes := [np.max(notes["magnified_size"]) for notes in after if "magnified_size" in notes]:
            xp.notes["magnified_size"] = max(sizes)
        if self.join == "bands":
            return xp.concat(results, 1)
        return xp.array(functools.reduce(_VALUE_BY_VALUE[self.join][1], map(np.asarray, results)))

    def warnings(self, x: Signal) -> Iterator[str]:
        for path, chain in zip(self.paths, self._chains(x), strict=True):
            for stage, given in zip(path, chain.inputs, strict=True):
                yield from stage.warnings(given)
