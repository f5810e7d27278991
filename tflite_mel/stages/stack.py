"""Neighbouring frames, side by side."""

from typing import Any

import numpy as np
from pydantic import Field

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing, PadMode
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage


class Stack(Stage, kind="stack"):
    """Joins each run of frames into one wider frame, with the oldest first.

    `T` frames give `1 + (before + T + after - frames) // hop`.
    """

    frames: int = Field(ge=1, le=256, description="The frames in a run.")
    hop: int = Field(default=1, ge=1, le=4096, description="The frames from one run to the next.")
    before: int = Field(default=0, ge=0, le=256, description="Frames added before the clip.")
    after: int = Field(default=0, ge=0, le=4096, description="Frames added after it.")
    pad_mode: PadMode = Field(default="edge", description="What they hold.")

    examples = [
        {"frames": 3},
        {"frames": 2, "hop": 2, "after": 1, "pad_mode": "zeros"},
        {"frames": 7, "hop": 6, "before": 3, "after": 3},
    ]

    def build(self, x: Signal) -> Signal:
        runs = x.pad(self.before, self.after, self.pad_mode).frames(Framing(self.frames, self.hop))
        has_own_values = self.pad_mode != "zeros" or not (self.before or self.after)
        stacked = runs.then(ops.Flatten()).described(content="bands", band_name="features", frequencies=None)
        return stacked.like_all_bands_of(x) if has_own_values else stacked

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        mode: Any = "constant" if self.pad_mode == "zeros" else self.pad_mode
        padded = np.pad(np.asarray(x), [(self.before, self.after), (0, 0)], mode)
        starts = range(0, len(padded) - self.frames + 1, self.hop)
        return xp.array(np.stack([padded[start : start + self.frames].ravel() for start in starts]))
