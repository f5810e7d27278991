"""An op with its inputs, and the stage that asked for it."""

from collections.abc import Iterable
from dataclasses import dataclass

from tflite_mel.errors import MelError
from tflite_mel.ir.encoding import Encoding
from tflite_mel.ir.grid import Grid
from tflite_mel.ir.ops import Op, Shape


@dataclass(frozen=True)
class Origin:
    """A part of a Spec, as messages name it."""

    #: Its key for `--set`, such as "db" or "db.top_db".
    key: str
    #: Its name in a sentence, such as "per_clip normalization".
    title: str


@dataclass(frozen=True, eq=False)
class Node:
    """One signal of a graph: [steps, *shape] for each clip."""

    op: Op
    inputs: tuple["Node", ...]
    origin: Origin
    shape: Shape
    grid: Grid
    encoding: Encoding

    @classmethod
    def of(cls, op: Op, inputs: Iterable["Node"], origin: Origin) -> "Node":
        """Returns the node of `op` on `inputs`, with the sizes that the op states."""
        inputs = tuple(inputs)
        shape, grid = op.shape(*(x.shape for x in inputs)), op.grid(*(x.grid for x in inputs))
        return cls(op, inputs, origin, shape, grid, op.encoding(*(x.encoding for x in inputs)))


def in_order(*outputs: Node) -> list[Node]:
    """Returns the outputs and every node that they come from, each after its inputs."""
    done: dict[Node, None] = {}
    waiting = list(outputs[::-1])
    while waiting:
        if missing := [node for node in waiting[-1].inputs if node not in done]:
            waiting += missing[::-1]
        else:
            done[waiting.pop()] = None
    return list(done)


class UnsupportedOp(MelError):
    """A back end has no form of an op, or of the way in which it is used."""

    def __init__(self, stage: str, back_end: str, advice: str = "") -> None:
        super().__init__(f"tflite-mel has no {back_end} form of {stage}. {advice}".rstrip())
