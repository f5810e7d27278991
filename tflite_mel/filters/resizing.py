"""How each library resizes one axis of a picture, as a matrix from its pixels to the new ones."""

import functools
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tflite_mel.filters.kernels import KERNELS, Kernel

Library = Literal["pillow", "opencv", "pytorch", "tensorflow", "scipy"]
Family = Literal["runs", "coverage", "window", "taps", "splines"]
#: The filters that each library has.
FILTERS: dict[Library, tuple[str, ...]] = {
    "pillow": ("nearest", "box", "linear", "hamming", "cubic", "lanczos3", "mks2013", "mks2021"),
    "opencv": ("nearest", "area", "linear", "cubic", "lanczos4"),
    "pytorch": ("nearest", "nearest_exact", "area", "linear", "cubic"),
    "tensorflow": ("nearest", "area", "linear", "cubic", "mitchell", "gaussian", "lanczos3", "lanczos5"),
    "scipy": ("nearest", "linear", "spline2", "spline3", "spline4", "spline5"),
}
SCIPY_MODES = {"reflect": "mirror", "symmetric": "reflect", "edge": "nearest", "zeros": "grid-constant"}
SCIPY_MODES |= {"cut": "constant"}


@dataclass(frozen=True)
class Resizer:
    """Gives one axis `size` pixels. The keys of the `rescale` stage explain the rest."""

    library: Library
    filter: str
    size: int
    antialias: bool = False
    align_corners: bool = False
    pad_mode: str = "reflect"
    factor: float | None = None
    weight_bits: int | None = None
    #: OpenCV's `area` is another filter unless both axes shrink.
    both_shrink: bool = True

    @property
    def family(self) -> Family:
        """How a new pixel is made.

        `runs` is the mean of some whole pixels, and `coverage` also takes shares of pixels. A `window` is a kernel that
        is scaled to a sum of 1 inside the picture. `taps` is a kernel on a picture whose edges repeat.
        """
        if self.library == "scipy":
            return "splines"
        if self.filter in ("nearest", "nearest_exact", "box") or (self.library, self.filter) == ("pytorch", "area"):
            return "runs"
        if self.filter == "area":
            return "coverage" if self.both_shrink or self.library != "opencv" else "taps"
        return "taps" if self.library == "opencv" or (self.library == "pytorch" and not self.antialias) else "window"

    @property
    def kernel(self) -> Kernel:
        """The kernel of a window, of taps or of a spline."""
        is_sharp = self.filter == "cubic" and self.family == "taps"
        return KERNELS["sharp_cubic" if is_sharp else "linear" if self.filter == "area" else self.filter]

    @property
    def order(self) -> int:
        """The order of SciPy's spline."""
        return FILTERS["scipy"].index(self.filter)

    @property
    def widens(self) -> bool:
        """Whether a window grows with the new pixels."""
        return self.antialias or self.library == "pillow"

    def spacing(self, count: np.ndarray | int) -> np.ndarray:
        """Returns the old pixels from one new pixel to the next, rounded as the library rounds it."""
        if self.align_corners:
            return np.asarray((count - 1) / max(self.size - 1, 1) * (self.size > 1))
        if self.factor or self.library == "opencv":
            return np.asarray(1 / (self.factor or self.size / count) + 0 * count)
        return np.asarray(count / self.size)

    def places(self, count: np.ndarray | int) -> np.ndarray:
        """Returns where each new pixel's centre lies among `count` old ones."""
        centre = 0 if self.align_corners else 0.5
        return (np.arange(self.size) + centre) * self.spacing(count) - centre

    def firsts(self, count: np.ndarray | int) -> np.ndarray:
        """Returns the first old pixel of each run, or the one before the taps of OpenCV's `area`.

        Where a new pixel lies exactly between two old ones, the library's own rounding decides.
        """
        new, spacing = np.arange(self.size), self.spacing(count)
        match self.library, self.filter:
            case "pillow", "box":
                return self._box_edge(count, -1)
            case "pillow", _:
                found = np.cumsum(np.where(new, 1, 0.5) * spacing, -1)
            case "opencv", _:
                found = new * spacing
            case "pytorch", "area":
                found = new * count // self.size
            case "pytorch", "nearest":
                found = new.astype(np.float32) * spacing.astype(np.float32)
            case "scipy", _:
                found = self.places(count) + 0.5
            case _:
                found = (new + 0.5).astype(np.float32) * spacing.astype(np.float32)
        return np.minimum(np.floor(found).astype(int), count - 1)

    def stops(self, count: np.ndarray | int) -> np.ndarray:
        """Returns the old pixel after the last of each run."""
        if self.filter == "area":
            return -(-np.arange(1, self.size + 1) * count // self.size)
        return self._box_edge(count, 1) if self.filter == "box" else self.firsts(count) + 1

    def _box_edge(self, count: np.ndarray | int, side: int) -> np.ndarray:
        """Pillow rounds a box's edge to a pixel, and then asks again whether that pixel's centre is inside."""
        centres, width = (np.arange(self.size) + 0.5) * self.spacing(count), np.maximum(self.spacing(count), 1)
        edge = np.clip((centres + side * 0.5 * width + 0.5).astype(int), 0, count)
        offset = (edge - (side > 0) - centres + 0.5) * (1 / width)
        return edge - side * ((offset <= -0.5) | (offset > 0.5))

    def applied(self, x: np.ndarray) -> np.ndarray:
        """Resizes the first axis of a matrix."""
        if self.library != "scipy":
            return self.matrix(len(x)).T @ x
        from scipy import ndimage

        mode, sigma = SCIPY_MODES[self.pad_mode], (len(x) / self.size - 1) / 2
        x = ndimage.gaussian_filter1d(x, sigma, 0, mode=mode) if self.antialias and sigma > 0 else x
        options = {"order": self.order, "mode": mode, "grid_mode": not self.align_corners}
        return np.apply_along_axis(ndimage.zoom, 0, x, self.size / len(x), **options)

    def matrix(self, count: int) -> np.ndarray:
        """Returns the weights of [`count` old pixels, new pixels]."""
        return _matrix(self, count)

    def taps(self, count: int) -> list[np.ndarray]:
        """Returns a matrix for each tap of the kernel, from the earliest on."""
        places = self.places(count)
        if self.filter == "area":
            share = (
                np.arange(1, self.size + 1) - (self.firsts(count) + 1) * (self.factor or self.size / count)
            ).astype("f")
            below, beyond = self.firsts(count), np.where(share > 0, share % 1, 0)
        else:
            below, beyond = np.divmod(places.astype(np.float32) if self.weight_bits == 11 else places, 1)
        return [
            (np.arange(count)[:, None] == np.clip(below + tap, 0, count - 1))
            * self.quantised(self.kernel.at(tap - beyond.astype(np.float64)))
            for tap in range(1 - self.kernel.reach, self.kernel.reach + 1)
        ]

    def quantised(self, weights: np.ndarray) -> np.ndarray:
        """Rounds weights to `weight_bits` bits of a fraction, if that is given."""
        return np.rint(weights * 2**self.weight_bits) / 2**self.weight_bits if self.weight_bits else weights


@functools.lru_cache(8)
def _matrix(resizer: Resizer, count: int) -> np.ndarray:
    if resizer.library == "pillow" and count == resizer.size:
        return np.eye(count)
    if resizer.family == "splines":
        return resizer.applied(np.eye(count)).T
    if resizer.family == "taps":
        return np.sum(resizer.taps(count), 0)
    old, spacing = np.arange(count)[:, None], resizer.spacing(count)
    if resizer.family == "runs":
        weights = (old >= resizer.firsts(count)) & (old < resizer.stops(count))
    elif resizer.family == "coverage":
        starts = np.arange(resizer.size) * spacing
        weights = np.maximum(np.minimum(old + 1, starts + spacing) - np.maximum(old, starts), 0)
    else:
        weights = resizer.kernel.at(_window_offsets(resizer, count))
    return resizer.quantised(weights / weights.sum(0))


def _window_offsets(resizer: Resizer, count: int) -> np.ndarray:
    old, spacing = np.arange(count)[:, None], resizer.spacing(count)
    if resizer.filter != "gaussian":
        return (old - resizer.places(count)) / (max(spacing, 1) if resizer.widens else 1)
    # This kernel ends in a step, so TensorFlow's float32 decides whether a pixel at its very end counts.
    single: Any = np.float32
    spacing = single(1) / (single(resizer.size) / single(count))
    offsets = single(old + 0.5) - single(np.arange(resizer.size) + 0.5) * spacing
    return (offsets * (single(1) / max(spacing if resizer.widens else single(1), single(1)))).astype(np.float64)
