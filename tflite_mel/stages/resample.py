"""Resampling with a filter."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from tflite_mel.filters import rate_change
from tflite_mel.filters.rate_change import RateChange
from tflite_mel.ir import ops
from tflite_mel.ir.edges import first_only
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.input_format import MAX_RATE_RATIO
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_FFT, Stage

#: A cycle's matrix holds `up * down` weights and more. From 11,025 Hz to 32,000 Hz, `up` is this.
_Factor = Annotated[int, Field(ge=1, le=1280)]
SoxrMethod = Literal["soxr_vhq", "soxr_hq", "soxr_mq", "soxr_lq", "soxr_qq"]


class Resample(Stage, kind="resample"):
    """Makes `up` samples of each `down`, and rounds their number up. Later stages work at the new rate.

    With an `up` of 1 it streams. Any other ratio needs the whole clip. To stream at such a ratio with soxr's filter,
    give the Spec the new rate in the place of this stage, and use `convert --input-rate`.
    """

    down: _Factor = Field(description="Such as 441, with an `up` of 160, from 44.1 kHz to 16 kHz.")
    up: _Factor = Field(default=1, description="It has no factor in common with `down`.")
    method: Literal[SoxrMethod, "polyphase", "sinc"] = Field(
        default="soxr_hq",
        description="The first five are librosa's. `polyphase` is SciPy's `resample_poly`, and `sinc` is torchaudio's.",
    )
    taps: tuple[Annotated[float, Field(ge=-1e12, le=1e12)], ...] | None = Field(
        default=None,
        min_length=1,
        max_length=MAX_FFT,
        description="For `polyphase`, a filter of your own, as `resample_poly` takes it for its `window`.",
    )
    width: int = Field(default=6, ge=1, le=256, description="For `sinc`, its zero crossings on each side.")
    rolloff: float = Field(default=0.99, ge=0.1, le=1, description="For `sinc`, its share of the lower rate's band.")
    beta: float | None = Field(
        default=None, ge=0, le=100, description="For `sinc`, that of a Kaiser window in the place of Hann's."
    )
    in_float32: Literal["phases", "times"] | None = Field(
        default=None,
        description="For `sinc`, what is rounded to float32 as the filter is made: the outputs' `phases` as in "
        "torchaudio's `Resample`, or all `times` as in its function. That adds distortion 100 dB down.",
    )

    takes = ("samples",)
    examples = [{"down": 4}, {"down": 5, "up": 3, "method": "sinc"}]

    @model_validator(mode="after")
    def _check(self) -> "Resample":
        if (common := math.gcd(self.up, self.down)) > 1:
            raise ValueError(f"'up' and 'down' have a factor in common. Divide both by {common}")
        if not 1 < max(self.up, self.down) / min(self.up, self.down) <= MAX_RATE_RATIO:
            raise ValueError(f"'up' and 'down' must differ, by a factor of up to {MAX_RATE_RATIO}")
        if self.taps and self.method != "polyphase":
            raise ValueError("'taps' needs the method 'polyphase'")
        return self

    @property
    def _taps(self) -> np.ndarray:
        if self.method == "sinc":
            return rate_change.sinc_taps(self.up, self.down, self.width, self.rolloff, self.beta, self.in_float32)
        return np.array(self.taps) if self.taps else rate_change.scipy_taps(self.up, self.down)

    def build(self, x: Signal) -> Signal:
        if self.method.startswith("soxr"):
            change = rate_change.soxr_filter(self.up, self.down, self.method)
        else:
            change = RateChange(self.up, self.down, self._taps * self.up)
        result = _decimated(x, change) if self.up == 1 else x.then(ops.ChangeRate(change))
        return result.noting(sample_rate=x.notes["sample_rate"] * self.up / self.down)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        import soxr
        from scipy.signal import resample_poly

        xp.notes["sample_rate"] = xp.notes["sample_rate"] * self.up / self.down
        samples = np.ascontiguousarray(x)
        if not self.method.startswith("soxr"):
            return xp.array(resample_poly(samples, self.up, self.down, window=self._taps))
        filtered = soxr.resample(samples, self.down, self.up, self.method)
        return xp.array(np.pad(filtered, (0, -(-len(samples) * self.up // self.down) - len(filtered))))


def _decimated(x: Signal, change: RateChange) -> Signal:
    """Resamples by a whole factor, in ops that stream."""
    # An output needs so many samples from its own on, or else it is left out.
    needed = (change.down + 1) // 2 if change.stops_at_nearest else 1

    def sums(taps: np.ndarray, before: int) -> Signal:
        return x.then(ops.Filter(Framing(len(taps), change.down, before, len(taps) - before - needed), taps))

    result = sums(change.taps[::-1], len(change.taps) - 1 - change.centre)
    weights, shapes = change.start_correction or (np.empty((0, 0)), np.empty((0, 0)))
    for column, shape in zip(weights.T, shapes, strict=True):
        amount = first_only(sums(column, 0))
        result = result + amount.then(ops.Filter(Framing(len(shape), 1, len(shape) - 1), shape[::-1]))
    return result.pad(0, 1).then(ops.TrimLike(), x.filter(np.ones(1), hop=change.down)) if needed > 1 else result
