"""A length that is reached at the clip's start, or at both ends."""

from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Rounding
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage

End = Literal["after", "both", "both_before", "before"]
#: float32 counts exactly up to twice this, which a mirror needs.
_LONGEST = 2**23


def share_before(end: End, amount: int) -> int:
    """Returns how many of the steps that are cut or added lie at the clip's start."""
    return {"after": 0, "both": amount // 2, "both_before": (amount + 1) // 2, "before": amount}[end]


class Fit(Stage, kind="fit"):
    """Cuts or pads the samples or the frames to a length, at either end or at both. It needs the whole clip.

    To cut and pad at the end alone, `waveform.samples` and `length` are faster, and have integer and C forms.
    """

    length: int = Field(ge=1, le=_LONGEST, description="How many there are afterwards.")
    cut: End | None = Field(
        default="both",
        description="Where a longer clip is cut. Of an odd number, `both` takes one more after it, and `both_before` "
        "one more before it. With null, a longer clip stays as it is.",
    )
    pad: End | None = Field(default="both", description="Where a shorter clip is padded, in the same words.")
    pad_mode: Literal["zeros", "edge", "reflect", "symmetric", "wrap"] = Field(
        default="zeros", description="What the added ones hold, as in `np.pad`."
    )

    takes = ANY_VALUES
    examples = [
        {"length": 60, "cut": "both_before", "pad": "before", "pad_mode": "wrap"},
        {"length": 200, "cut": None, "pad_mode": "reflect"},
        {"length": 61, "cut": "before", "pad": None},
    ]

    @model_validator(mode="after")
    def _check(self) -> "Fit":
        if not self.cut and not self.pad:
            raise ValueError("give 'cut', 'pad' or both")
        return self

    def build(self, x: Signal) -> Signal:
        if self.cut and self.pad:
            ruler = x.then(ops.PadOrTrim(self.length, name=f"{x.origin.key}.length"))
        elif self.cut:
            ruler = x.then(ops.Limit(self.length, name=f"{x.origin.key}.length"))
        else:
            ruler = x.then(ops.PadToMultiple(Rounding(1, self.length)))
        positions = ruler.positions()
        count = positions.first() + x.count()
        for end, sign in ((self.cut, 1), (self.pad, -1)):
            if end and end != "after":
                amount = count.affine(sign, -sign * self.length).clip(low=0)
                half = amount.affine(0.5, 0.5 * (end == "both_before")).apply("floor")
                positions = positions + (amount if end == "before" else half) * sign
        return x.at(positions.inside(count, self.pad_mode)).like(x)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        values, extra = np.asarray(x), len(x) - self.length
        if extra > 0 and self.cut:
            return xp.array(values[share_before(self.cut, extra) :][: self.length])
        if extra >= 0 or not self.pad:
            return x
        before = share_before(self.pad, -extra)
        mode: Any = "constant" if self.pad_mode == "zeros" else self.pad_mode
        return xp.array(np.pad(values, [(before, -extra - before), *[(0, 0)] * (values.ndim - 1)], mode))
