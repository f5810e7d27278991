"""A whole front end in the IR, and what follows from it: shapes, timing and layout."""

import functools
from dataclasses import dataclass

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Rounding
from tflite_mel.ir.layout import Layout
from tflite_mel.ir.node import Node, in_order
from tflite_mel.ir.signal import Signal
from tflite_mel.ir.timing import Timing


@dataclass(frozen=True, eq=False)
class Graph:
    """A Spec's stages, built."""

    sample_rate: int
    #: The clip, and then the result of each stage.
    signals: tuple[Signal, ...]
    #: What each stage was given. Its `origin` names that stage.
    inputs: tuple[Signal, ...]

    @property
    def output(self) -> Signal:
        """The features."""
        return self.signals[-1]

    @functools.cached_property
    def nodes(self) -> list[Node]:
        """Each after its inputs."""
        return in_order(self.output.node)

    @functools.cached_property
    def layout(self) -> Layout:
        """How the output's axes are arranged."""
        op = self.output.node.op
        return op.layout if isinstance(op, ops.Arrange) else Layout()

    @functools.cached_property
    def end_padding(self) -> Node | None:
        """The op that first of all pads the clip with zeros to a multiple, if any. A stream's caller can do that."""
        first, *others = [node for node in self.nodes if self.nodes[0] in node.inputs]
        return (
            first if isinstance(first.op, ops.PadToMultiple) and first.op.pad_mode == "zeros" and not others else None
        )

    @property
    def has_patches(self) -> bool:
        """Whether a step of the output holds several frames."""
        return len(self.output.node.shape) > 1

    @property
    def frame_hop(self) -> int:
        """The samples from one frame to the next, also inside a patch."""
        return [signal.hop for signal in self.signals if len(signal.node.shape) == 1][-1]

    @functools.cached_property
    def timing(self) -> Timing:
        """It raises a MelError if a fixed length is too short for the stages after it."""
        needed = {self.output.node: 1}
        for node in reversed(self.nodes):
            for source in node.inputs:
                # A signal of one step serves all the steps of the one that it is combined with.
                is_broadcast = source.grid.fixed == 1 != node.grid.fixed and len(node.inputs) > 1
                needed[source] = max(needed.get(source, 1), 1 if is_broadcast else node.op.steps_needed(needed[node]))
        # After a stage that pads the waveform itself, silence that a caller adds changes nothing.
        unpadded = (node for node in self.nodes if node.inputs and not node.inputs[0].grid.fixed_samples)
        upset = (node for node in unpadded if node.op.changes_with_zero_padding(node.inputs[0].shape))
        whole = (node for node in self.nodes if node.op.needs_whole_clip and node is not self.end_padding)
        grid, padding = self.output.node.grid, self.end_padding and self.end_padding.op
        rounding = padding.rounding if isinstance(padding, ops.PadToMultiple) else Rounding(1)
        return Timing(
            sample_rate=self.sample_rate,
            steps=grid.steps,
            min_samples=needed[self.nodes[0]],
            time_axis=self.layout.position(0, 1 + len(self.output.node.shape)),
            history=grid.history,
            lookahead=grid.lookahead,
            whole_clip=tuple(dict.fromkeys(node.origin.key for node in whole)),
            upset_by_silence=tuple(dict.fromkeys(node.origin.key for node in upset)),
            samples_multiple=rounding.multiple,
            samples_least=rounding.least,
        )

    def shape(self, samples: int) -> tuple[int, ...]:
        """Of the features of one clip."""
        return self.layout.shape((self.output.node.grid.count(samples), *self.output.node.shape))

    def steps_from_audio(self, samples: int) -> int:
        """How many of a clip's frames, or patches, come from its audio and not from padding after it."""
        return self.output.node.grid.count_from_audio(samples)

    def shape_of_any_length(self) -> tuple[int | None, ...]:
        """With None for the size that depends on the clip."""
        varies = None if self.output.node.grid.fixed else self.timing.time_axis
        return tuple(None if axis == varies else size for axis, size in enumerate(self.shape(self.timing.min_samples)))

    def as_matrix(self, features: np.ndarray) -> np.ndarray:
        """[frames, bands], whatever the layout. Patches follow each other."""
        return self.layout.as_matrix(features, self.output.node.shape)
