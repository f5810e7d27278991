"""Resizing, as of a picture."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import BandCount, Stage


class Resize(Stage, kind="resize"):
    """Bilinear resizing, as `cv2.resize` and `tf.image.resize` do it by default: with no smoothing first."""

    frames: Annotated[int, Field(ge=1, le=4096)] | None = Field(
        default=None, description="How many there are afterwards. This needs the whole clip."
    )
    bands: BandCount | None = Field(default=None, description="Likewise, but it can stream.")

    examples = [{"frames": 96, "bands": 17}, {"frames": 9}, {"bands": 40}]

    def build(self, x: Signal) -> Signal:
        resized, bands = x, x.bands
        if self.frames:
            resized = resized.for_key("frames").then(ops.Resize(self.frames)).described(origin=x.origin)
        if self.bands and self.bands != bands:
            places = _interpolated(np.arange(bands)[:, None], self.bands)[:, 0]

            def picking(indices: np.ndarray) -> np.ndarray:
                return np.equal.outer(np.arange(bands), indices).astype(float)

            # In this form, equal bands stay exactly equal, so that a later `stretch` finds no range in silence.
            rise = resized.matmul(lambda: picking(np.ceil(places)) - picking(np.floor(places)), self.bands)
            resized = resized.matmul(lambda: picking(np.floor(places)), self.bands) + rise * (places % 1)
            return resized.like_all_bands_of(x).described(content="bands")
        return resized.like(x)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        return xp.array(_interpolated(_interpolated(np.asarray(x), self.frames).T, self.bands).T)


def _interpolated(rows: np.ndarray, count: int | None) -> np.ndarray:
    if not count:
        return rows
    places = (np.arange(count) + 0.5) * len(rows) / count - 0.5
    return np.stack([np.interp(places, np.arange(len(rows)), column) for column in rows.T], 1)
