"""A recursive filter that runs forwards and then backwards."""

from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.filters.fir import extended
from tflite_mel.ir.edges import padded
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_SAMPLES
from tflite_mel.stages.biquad import Sections


class ZeroPhase(Sections, kind="zero_phase"):
    """Filters the samples forwards and then backwards, as `scipy.signal.sosfiltfilt` does. It needs the whole clip."""

    padding: int | None = Field(
        default=None,
        ge=0,
        le=MAX_SAMPLES,
        description="The samples that are added at each end while it filters. By default it is `3 * (order + 1)`.",
    )
    pad_mode: Literal["odd", "reflect", "edge"] = Field(
        default="odd", description="SciPy calls these `odd`, `even` and `constant`."
    )
    start: Literal["steady", "rest"] = Field(
        default="steady",
        description="With `steady`, each pass starts as if its first sample had always been there. torchaudio's "
        "`filtfilt` starts at `rest`, with no padding.",
    )

    examples = [{"sos": [[0.9726139, -1.9452278, 0.9726139, 1, -1.9444777, 0.9459779], [1, 0.5, 0, 1, 0.2, 0]]}]

    def build(self, x: Signal) -> Signal:
        order = 2 * len(self.sos) - int(np.sum(self._sections[:, [2, 5]] == 0, 0).min())
        edge = 3 * (order + 1) if self.padding is None else self.padding
        x = padded(x, edge, edge, self.pad_mode)
        for _ in range(2):
            x = self.filtered(x, x if self.start == "steady" else None).reversed()
        return x.pad(-edge, -edge)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        from scipy.signal import sosfilt, sosfilt_zi

        sos, samples = self._sections, np.asarray(x)
        unused = int(np.sum(sos[:, [2, 5]] == 0, 0).min())
        edge = 3 * (2 * len(sos) + 1 - unused) if self.padding is None else self.padding
        longer = extended(samples, edge, edge, self.pad_mode)
        state = sosfilt_zi(sos) * (self.start == "steady")
        forwards, _ = sosfilt(sos, longer, zi=state * longer[0])
        backwards, _ = sosfilt(sos, forwards[::-1], zi=state * forwards[-1])
        return xp.array(backwards[::-1][edge : edge + len(samples)].copy())
