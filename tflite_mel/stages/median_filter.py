"""The median of neighbouring values."""

import functools
from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage


class MedianFilter(Stage, kind="median_filter"):
    """The median of each value and its neighbours, as `scipy.ndimage.median_filter` gives it along one axis."""

    size: int = Field(
        ge=2, le=129, description="The values in a window. Of an even number, it takes the higher middle."
    )
    over: Literal["time", "bands"] = Field(default="time", description="Where the neighbours lie.")
    pad_mode: Literal["symmetric", "reflect", "edge", "zeros"] = Field(
        default="symmetric", description="What lies past the ends, as in `np.pad`. SciPy calls the first `reflect`."
    )

    takes = ANY_VALUES
    is_costly = True
    examples = [{"size": 7}, {"size": 6, "over": "bands", "pad_mode": "zeros"}]

    @property
    def _margins(self) -> tuple[int, int]:
        return self.size // 2, (self.size - 1) // 2

    def build(self, x: Signal) -> Signal:
        padded = self._padded(x)

        @functools.cache
        def in_order(width: int) -> list[Signal]:
            """Returns the lowest value of each window, the second lowest, and so on. Neighbours share their halves."""
            if width == 1:
                return [padded]
            early, late = width - width // 2, width // 2
            return _merged(
                [self._cropped(rank, 0, late) for rank in in_order(early)],
                [self._cropped(rank, early, 0) for rank in in_order(late)],
            )

        median = in_order(self.size)[self.size // 2].like_all_bands_of(x)
        return median.described(band_name=x.band_name, frequencies=x.frequencies)

    def _padded(self, x: Signal) -> Signal:
        if self.over == "time":
            return x.pad(*self._margins, self.pad_mode, repeats=True)
        if x.content == "samples":
            raise MelError(f"{x.origin.key}.over is 'bands', but samples have no bands. Put it after 'frames'.")
        places = self._extended(np.arange(1, x.bands + 1), 0)
        return x.select_bands(np.maximum(places - 1, 0)) * (places > 0)

    def _cropped(self, x: Signal, start: int, end: int) -> Signal:
        return x.pad(-start, -end) if self.over == "time" else x.take_bands(start, x.bands - end)

    def _extended(self, values: np.ndarray, axis: int) -> np.ndarray:
        widths = [self._margins if own == axis else (0, 0) for own in range(values.ndim)]
        return np.pad(values, widths, "constant" if self.pad_mode == "zeros" else self.pad_mode)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        axis = int(self.over == "bands")
        windows = np.lib.stride_tricks.sliding_window_view(self._extended(np.asarray(x), axis), self.size, axis)
        blocks = np.array_split(windows, 1 + windows.size // 2**22)
        return xp.array(np.concatenate([np.sort(block)[..., self.size // 2].copy() for block in blocks]))


def _merged(a: list[Signal], b: list[Signal]) -> list[Signal]:
    """Merges two sorted lists by Batcher's network. What the median does not need never enters the graph."""
    if not a or not b:
        return a + b
    if len(a) == len(b) == 1:
        return [a[0].minimum(b[0]), a[0].maximum(b[0])]
    (lowest, *even), odd = _merged(a[::2], b[::2]), _merged(a[1::2], b[1::2])
    pairs = [value for x, y in zip(odd, even, strict=False) for value in _merged([x], [y])]
    return [lowest, *pairs, *odd[len(even) :], *even[len(odd) :]]
