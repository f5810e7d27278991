"""Tapering each frame."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from tflite_mel.errors import MelError
from tflite_mel.filters import windows
from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage

_Kind = Literal[
    "hann", "hamming", "blackman", "blackman_harris", "nuttall", "flattop", "bartlett", "rectangular",
    "sine", "cosine", "povey", "kaiser", "gaussian", "tukey", "custom",
]  # fmt: skip
_PARAMETERS = {"kaiser": "beta", "gaussian": "its deviation in samples", "tukey": "its tapered share"}


class Window(Stage, kind="window"):
    """Multiplies each frame by a window."""

    kind: _Kind = Field(
        default="hann", description="`cosine` is SciPy's. `sine` and `povey` are Hann to the power 0.5 and 0.85."
    )
    periodic: bool = Field(default=True, description="False makes it symmetric.")
    parameter: NonNegativeFloat | None = Field(
        default=None, description="Kaiser's beta, the Gaussian's deviation in samples, or Tukey's tapered share."
    )
    values: tuple[float, ...] | None = Field(default=None, description="The window itself, for `custom`.")
    first_factor: float = Field(
        default=1.0,
        ge=0,
        le=1000,
        description="Multiplies the window's first value. A `frames.preemphasis` of `c` scales a frame's first sample "
        "by `1 - c`. For code that leaves that sample as it is, give `1 / (1 - c)`, and for code that clears it, 0.",
    )

    takes = ("frames",)
    examples = [{}, {"kind": "povey", "periodic": False}, {"kind": "kaiser", "parameter": 7}, {"kind": "hamming"}]

    @model_validator(mode="after")
    def _check(self) -> "Window":
        if self.kind in _PARAMETERS and self.parameter is None:
            raise ValueError(f"a {self.kind} window needs 'parameter', which is {_PARAMETERS[self.kind]}")
        if self.kind not in _PARAMETERS and self.parameter is not None:
            raise ValueError(f"a {self.kind} window takes no 'parameter'. Remove it")
        if self.kind == "gaussian" and not self.parameter:
            raise ValueError("a gaussian window's 'parameter' must be above 0")
        if self.kind == "kaiser" and self.parameter and self.parameter > 700:
            raise ValueError("a kaiser window's 'parameter' must be at most 700")
        if (self.kind == "custom") != (self.values is not None):
            raise ValueError("'values' and 'kind: custom' go together. Give both or neither")
        return self

    def weights(self, length: int) -> np.ndarray:
        """Returns the window for frames of this length."""
        if self.values is None:
            values = windows.window(self.kind, length, periodic=self.periodic, parameter=self.parameter or 0.0)
        elif len(self.values) == length:
            values = np.array(self.values)
        else:
            raise MelError(f"window.values has {len(self.values)} values, but a frame has {length} samples.")
        return np.concatenate([values[:1] * self.first_factor, values[1:]])

    def build(self, x: Signal) -> Signal:
        windowed = x.then(ops.Affine(self.weights(x.bands)))
        return windowed.noting(windowed_frames=windowed)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        xp.notes["windowed_frames"] = x * self.weights(x.shape[1])
        return xp.notes["windowed_frames"]
