"""Each frame's energy, as Kaldi adds it."""

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.grid import common_grid
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import PositiveFloat32, Stage


class Energy(Stage, kind="energy"):
    """Puts the natural log of each frame's energy before its bands."""

    raw: bool = Field(default=True, description="Take it before the frame's pre-emphasis and window.")
    floor: PositiveFloat32 = Field(default=2.0**-23, description="The least energy.")
    replaces_first: bool = Field(default=False, description="Drop the first band for it, as Kaldi's MFCC does.")

    examples = [{}, {"raw": False, "floor": 1e-3, "replaces_first": True}]

    @property
    def _source(self) -> str:
        return "raw_frames" if self.raw else "windowed_frames"

    def build(self, x: Signal) -> Signal:
        if self._source not in x.notes:
            raise MelError("'energy' needs a 'frames' stage before it. Remove it.")
        frames = x.described(node=x.notes[self._source].node)
        energy = frames.apply("square").matmul(lambda: np.ones((frames.bands, 1)), 1).log(floor=self.floor)
        if self.replaces_first and x.bands == 1:
            common_grid((energy.node.grid, x.node.grid))
            return energy
        joined = energy.beside(x.take_bands(1) if self.replaces_first else x)
        scale = x.scale
        is_like_the_bands = scale and scale.is_logarithmic and np.all(scale.factor == 1) and not np.ndim(scale.shift)
        return (joined.like(x) if is_like_the_bands else joined).described(content="bands", band_name=x.band_name)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        frames = xp.notes[self._source]
        energy = xp.mean(frames**2, 1) * frames.shape[1]
        return xp.concat([xp.log(xp.maximum(energy, self.floor)), x[:, int(self.replaces_first) :]], 1)
