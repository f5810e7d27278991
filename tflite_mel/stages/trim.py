"""Leaving out the silence at both ends."""

import numpy as np
from pydantic import Field, PositiveFloat

from tflite_mel.ir.framing import Framing
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import FrameSize, Stage

#: librosa's floor under a mean square.
_FLOOR = 1e-10


class Trim(Stage, kind="trim"):
    """Leaves out the quiet samples at both ends, as `librosa.effects.trim` does. It needs the whole clip.

    A later stage must fix the length, or take statistics over time.
    """

    top_db: PositiveFloat = Field(default=60.0, description="A frame is quiet if it is this far under the loudest.")
    length: FrameSize = Field(default=2048, description="The samples in a frame.")
    hop: FrameSize = Field(default=512, description="The samples from one frame to the next.")

    takes = ("samples",)
    examples = [{"top_db": 6, "length": 256, "hop": 100}]

    def build(self, x: Signal) -> Signal:
        frames = x.apply("square").frames(Framing(self.length, self.hop, self.length // 2, self.length // 2))
        power = frames.band_sum(1 / self.length).clip(low=_FLOOR)
        is_loud, numbers = power.exceeds(power.max() * 10 ** (-self.top_db / 10)), power.positions()
        start = (power.count() - (is_loud * (power.count() - numbers)).max()) * self.hop
        stop = ((is_loud * (numbers + 1)).max() * self.hop).minimum(x.count())
        return x.excerpt(start, stop - start).like(x).noting(has_jumps=True)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        frames = xp.frame(xp.extend(x, self.length // 2, "zeros"), self.length, self.hop)
        levels = 10 * np.log10(np.maximum(np.mean(np.square(frames), 1), _FLOOR))
        loud = np.flatnonzero(levels - levels.max() > 1e-4 * xp.nudge - self.top_db)
        return x[loud[0] * self.hop : (loud[-1] + 1) * self.hop]
