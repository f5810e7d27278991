"""The planners' cost models, one for each family of kernels."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Costs:
    """What kernels take. The unit is one multiply-add in a matrix product."""

    #: Matrix kernels fill whole vectors of this many outputs.
    lanes: int
    #: Starting and storing one output of a matrix product.
    output: float
    #: Copying, transposing or scaling one element.
    move: float
    #: Starting an op, shared among the frames of a short clip.
    op: float
    #: Storing one weight, which costs file size and cache.
    weight: float

    @property
    def is_scalar(self) -> bool:
        """Whether there are no vectors to fill, so that every product counts."""
        return self.lanes == 1

    def matmul(self, inputs: int, outputs: int) -> float:
        """Returns the cost of a matrix product for one row."""
        return (inputs + self.output) * -(-outputs // self.lanes) * self.lanes


XNNPACK = Costs(lanes=16, output=2, move=6, op=150, weight=0.25)
#: TFLite Micro's float kernels on a Cortex-M4, where a multiply-add takes five instructions.
MICRO_FLOAT = Costs(lanes=1, output=5, move=0.5, op=200, weight=0.5)
#: CMSIS-NN's int16 kernels, where it takes half that. An op counts for more than it takes, as it also costs memory.
CMSIS_INT16 = Costs(lanes=1, output=22, move=0.5, op=250, weight=0.5)
