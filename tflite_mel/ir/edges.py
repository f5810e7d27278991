"""What filters do at a clip's ends, written in ops that also stream."""

from typing import Literal

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal

#: For a clip that starts a b c, `odd` puts 2a - c and 2a - b before it.
FilterPadMode = Literal["zeros", "reflect", "symmetric", "edge", "odd"]


def first_only(x: Signal) -> Signal:
    """Returns the first step, and zeros in the place of all others."""
    return x.pad(1, -1, "edge") - x.pad(1, -1)


def padded(x: Signal, before: int, after: int, mode: FilterPadMode) -> Signal:
    """Pads as `Signal.pad` does, and also by turning the clip about its end values."""
    if mode != "odd":
        return x.pad(before, after, mode)
    return x.pad(before, after, "edge") * 2 - x.pad(before, after, "reflect") if before or after else x


def requiring(x: Signal, steps: int) -> Signal:
    """Returns `x` in a graph that refuses any clip for which `x` has fewer than `steps` steps."""
    return x.then(ops.TrimLike(), x.pad(0, 1 - steps).pad(0, steps - 1)) if steps > 1 else x
