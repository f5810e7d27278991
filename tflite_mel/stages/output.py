"""The layout of the model's output."""

import itertools
from typing import Annotated

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir import ops
from tflite_mel.ir.layout import Layout
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage

#: With the batch axis, more are not safe on every runtime.
_MAX_AXES = 4


def _lie_along_channels(groups: list[int], size: int) -> bool:
    spans = itertools.pairwise([0, *itertools.accumulate(groups)])
    return all(start // size == (stop - 1) // size or start % size == stop % size == 0 for start, stop in spans)


class Output(Stage, kind="output"):
    """Arranges the axes, in the order of its keys. It comes last."""

    bands_first: bool = Field(default=False, description="Swap the frames and the bands.")
    channel_axis: bool = Field(default=False, description="Add a last axis of size 1.")
    channels: int = Field(
        default=1,
        ge=1,
        le=64,
        description="Cut the bands into so many equal groups, and make each a channel along that axis. The groups may "
        "come from `branches`, `deltas` or `copies`.",
    )
    channels_first: bool = Field(default=False, description="Put the channel axis before the frames and the bands.")
    flatten: bool = Field(
        default=False, description="Make one axis of them all. With several bands, this needs the whole clip."
    )
    new_axes: tuple[Annotated[int, Field(ge=-_MAX_AXES, lt=_MAX_AXES)], ...] = Field(
        default=(), description="Where the result has further axes of size 1, as in `np.expand_dims`."
    )

    takes = ("frames", "bins", "bands", "patches")
    examples = [
        {"bands_first": True},
        {"channel_axis": True},
        {"bands_first": True, "flatten": True, "new_axes": [0]},
        {"new_axes": [1]},
        {"channels": 2, "channels_first": True},
        {"channels": 3, "bands_first": True},
    ]

    def build(self, x: Signal) -> Signal:
        key, layout, step = x.origin.key, Layout(**dict(self)), (1, *x.node.shape)
        groups = x.notes.get("branch_bands", []) if isinstance(x.node.op, ops.Concat) else []
        is_uneven = len(groups) == self.channels and sum(groups) == x.bands and len(set(groups)) > 1
        # Unequal branches are meant if each makes whole channels, or lies inside one.
        is_uneven = is_uneven and not _lie_along_channels(groups, x.bands // self.channels or 1)
        if x.bands % self.channels or is_uneven:
            bands = " + ".join(map(str, groups)) if is_uneven else x.bands
            raise MelError(f"{key}.channels is {self.channels}, but {bands} bands are not so many equal groups.")
        rank = len(layout.shape(step))
        if rank > _MAX_AXES:
            raise MelError(f"The output would have {rank} axes, and can have {_MAX_AXES}. Use fewer {key}.new_axes.")
        if len({axis % rank for axis in self.new_axes if -rank <= axis < rank}) < len(self.new_axes):
            raise MelError(f"{key}.new_axes must be different places among the result's {rank} axes.")
        arranged = (x.for_key("flatten") if self.flatten else x).then(ops.Arrange(layout, x.node.shape == (1,)))
        return arranged.like(x).described(content="the output")

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        planes = [
            np.swapaxes(part, -1, -2) if self.bands_first else part
            for part in np.split(np.asarray(x), self.channels, -1)
        ]
        has_channels = self.channel_axis or self.channels_first or self.channels > 1
        result = np.stack(planes, -3 if self.channels_first else -1) if has_channels else planes[0]
        return xp.array(np.expand_dims(result.ravel() if self.flatten else result, self.new_axes))
