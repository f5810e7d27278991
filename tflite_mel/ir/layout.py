"""How the output's axes are arranged. Until then a signal is [steps, bands], or [patches, frames, bands]."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Layout:
    """The order and the number of the output's axes. A layout only moves values about."""

    bands_first: bool = False
    channel_axis: bool = False
    #: The bands are so many equal groups, each of which is a channel.
    channels: int = 1
    channels_first: bool = False
    flatten: bool = False
    #: Where the result has further axes of size 1.
    new_axes: tuple[int, ...] = ()

    @property
    def has_channel_axis(self) -> bool:
        """Whether there is an axis for channels, before any flattening."""
        return self.channel_axis or self.channels_first or self.channels > 1

    @property
    def is_plain(self) -> bool:
        """Whether `bands_first` and `channel_axis` say all that there is to say."""
        return self == Layout(self.bands_first, self.channel_axis)

    def split(self, sizes: tuple[int, ...]) -> tuple[int, ...]:
        """Returns the sizes with the channels apart: [..., frames, channels, bands]."""
        return (*sizes[:-1], self.channels, sizes[-1] // self.channels)

    def order(self, rank: int) -> tuple[int, ...]:
        """Returns the order into which the axes of `split` go, for a signal of this rank."""
        *leading, frames, channels, bands = range(rank + 1)
        plane = (bands, frames) if self.bands_first else (frames, bands)
        return (*leading, channels, *plane) if self.channels_first else (*leading, *plane, channels)

    def shape(self, sizes: tuple[int, ...]) -> tuple[int, ...]:
        """Returns the shape that a signal of these sizes has in this layout."""
        moved = [self.split(sizes)[axis] for axis in self._kept_axes(len(sizes))]
        shape = [math.prod(moved)] if self.flatten else moved
        for axis in self._new_positions(len(shape)):
            shape.insert(axis, 1)
        return tuple(shape)

    def position(self, axis: int, rank: int) -> int:
        """Returns where an axis of the split sizes lies in the result. Once flattened, all lie in one."""
        kept = self._kept_axes(rank)
        place = 0 if self.flatten else kept.index(axis)
        for new in self._new_positions(1 if self.flatten else len(kept)):
            place += new <= place
        return place

    def arranged(self, x: np.ndarray) -> np.ndarray:
        """Returns a signal in this layout."""
        return x.reshape(self.split(x.shape)).transpose(self.order(x.ndim)).reshape(self.shape(x.shape))

    def as_matrix(self, features: np.ndarray, step_shape: tuple[int, ...]) -> np.ndarray:
        """Returns features as [frames, bands], with channels side by side. Patches and clips follow each other."""
        rank, step = 1 + len(step_shape), (1, *step_shape)
        size = features.shape[self.position(0, rank) - len(self.shape(step))]
        sizes = self.split((size // math.prod(step) if self.flatten else size, *step_shape))
        order = self.order(rank)
        clips = features.reshape(-1 if features.size else 0, *(sizes[axis] for axis in order))
        return clips.transpose(0, *(1 + np.argsort(order))).reshape(-1, step_shape[-1])

    def _kept_axes(self, rank: int) -> list[int]:
        return [axis for axis in self.order(rank) if axis != rank - 1 or self.has_channel_axis]

    def _new_positions(self, rank: int) -> list[int]:
        return sorted(axis % (rank + len(self.new_axes)) for axis in self.new_axes)
