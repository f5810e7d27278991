"""A filter with no feedback."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.filters.fir import extended, filter_matrix
from tflite_mel.ir import edges, ops
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, MAX_FFT, Stage

MAX_TAPS = 16_384
Axis = Literal["time", "bands"]
_Amount = Annotated[int, Field(ge=-MAX_FFT, le=MAX_FFT)]


class Fir(Stage, kind="fir"):
    """Pads its input, and convolves it with `taps` as `np.convolve` does in its mode `valid`.

    By default the result is that of `scipy.signal.lfilter(taps, 1, x)`.
    """

    taps: tuple[Annotated[float, Field(ge=-1e12, le=1e12)], ...] = Field(
        min_length=1, max_length=MAX_TAPS, description="The impulse response. The first weighs the latest step."
    )
    before: _Amount | None = Field(
        default=None,
        description="The steps that are added at the start. By default it is one less than there are taps. A negative "
        "number leaves steps out.",
    )
    after: _Amount = Field(default=0, description="The steps that are added at the end.")
    pad_mode: edges.FilterPadMode = Field(
        default="zeros", description="As in `frames`. For a clip that starts a b, `odd` puts 2a - b before it."
    )
    axis: Axis = Field(default="time", description="With `bands`, it filters each frame across its bands.")
    least: int = Field(
        default=1,
        ge=1,
        le=MAX_TAPS,
        description="Refuse a clip that gives fewer steps. NumPy's mode `same` never gives fewer than its taps.",
    )

    takes = ANY_VALUES
    examples = [
        {"taps": [0.5, 0.3, -0.1, 0.2], "before": 2, "after": 1, "pad_mode": "odd", "least": 4},
        {"taps": [0.25, 0.5, 0.2], "before": 1, "after": 2, "pad_mode": "symmetric", "axis": "bands"},
    ]

    @property
    def _before(self) -> int:
        return len(self.taps) - 1 if self.before is None else self.before

    def build(self, x: Signal) -> Signal:
        taps = np.array(self.taps[::-1])
        result = self._across_bands(x, taps) if self.axis == "bands" else self._along_time(x, taps)
        keeps_its_sign = taps.min() >= 0 and self.pad_mode != "odd" and x.scale and not x.scale.is_logarithmic
        return result.like_all_bands_of(x) if keeps_its_sign else result

    def _along_time(self, x: Signal, taps: np.ndarray) -> Signal:
        if self.pad_mode == "odd":
            result = edges.padded(x, self._before, self.after, "odd").filter(taps)
        else:
            result = x.then(ops.Filter(Framing(len(taps), 1, self._before, self.after, self.pad_mode), taps))
        return edges.requiring(result, self.least)

    def _across_bands(self, x: Signal, taps: np.ndarray) -> Signal:
        bands = checked_bands(x, len(taps) - self._before - self.after)
        count = bands + self._before + self.after - len(taps) + 1
        result = x.matmul(lambda: filter_matrix(bands, taps, self._before, self.after, self.pad_mode), count)
        return result.described(content="bands") if count != bands and x.content == "bins" else result

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        steps = np.asarray(x).T if self.axis == "bands" else np.asarray(x)
        longer = extended(steps, self._before, self.after, self.pad_mode)
        sums = np.apply_along_axis(np.convolve, 0, longer, self.taps, "valid")
        return xp.array(sums.T if self.axis == "bands" else sums)


def checked_bands(x: Signal, least: int) -> int:
    """Returns the number of bands, for a filter across them. It raises a MelError if there are fewer than `least`."""
    if not x.node.shape:
        raise MelError(f"{x.origin.key}.axis is 'bands', but samples have no bands. Put it after 'frames'.")
    if x.bands < least:
        raise MelError(f"'{x.origin.key}' needs at least {least} bands, but gets {x.bands}. Use a shorter filter.")
    return x.bands
