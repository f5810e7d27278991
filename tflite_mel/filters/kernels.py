"""The kernels by which pictures are resized. Each gives the weight of a pixel at a distance that is never negative."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Kernel(NamedTuple):
    """A function that is zero from its `reach` on."""

    reach: int
    function: Callable[[np.ndarray], np.ndarray]

    def at(self, offsets: np.ndarray) -> np.ndarray:
        """Returns the weight at each offset, which may be negative."""
        distances = abs(offsets)
        weights, is_near = np.zeros(distances.shape), distances < self.reach
        weights[is_near] = self.function(distances[is_near])
        return weights


def _cubic(x: np.ndarray, b: float, c: float) -> np.ndarray:
    """Mitchell and Netravali's family. Keys's cubics are those with `b` at 0."""
    near = np.polyval([12 - 9 * b - 6 * c, -18 + 12 * b + 6 * c, 0, 6 - 2 * b], x)
    far = np.polyval([-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c], x)
    return np.where(x < 1, near, far) / 6


def _lanczos(x: np.ndarray, lobes: int) -> np.ndarray:
    return np.sinc(x) * np.sinc(x / lobes)


def _normalised_lanczos4(x: np.ndarray) -> np.ndarray:
    return _lanczos(x, 4) / _lanczos(x[:, None] % 1 + np.arange(-4, 4), 4).sum(1)


def _spline(x: np.ndarray, order: int) -> np.ndarray:
    terms = ((-1) ** k * math.comb(order + 1, k) * np.maximum((order + 1) / 2 - k - x, 0) ** order for k in range(3))
    return np.sum([*terms], 0) / math.factorial(order)


def _magic_2013(x: np.ndarray) -> np.ndarray:
    pieces = [17 / 16 - 7 / 4 * x**2, (1 - x) * (7 / 4 - x), -((x - 2.5) ** 2) / 8]
    return np.select([x < end + 0.5 for end in range(3)], pieces)


def _magic_2021(x: np.ndarray) -> np.ndarray:
    pieces = [577 / 576 - 239 / 144 * x**2, 35 / 36 * (x - 1) * (x - 239 / 140), (x - 2) * (65 / 24 - x) / 6]
    pieces += [(x - 3) * (x - 15 / 4) / 36, -((x - 4.5) ** 2) / 288]
    return np.select([x < end + 0.5 for end in range(5)], pieces)


KERNELS = {
    "linear": Kernel(1, lambda x: 1 - x),
    "hamming": Kernel(1, lambda x: np.sinc(x) * (0.54 + 0.46 * np.cos(np.pi * x))),
    "cubic": Kernel(2, functools.partial(_cubic, b=0, c=0.5)),
    "sharp_cubic": Kernel(2, functools.partial(_cubic, b=0, c=0.75)),
    "mitchell": Kernel(2, functools.partial(_cubic, b=1 / 3, c=1 / 3)),
    "gaussian": Kernel(2, lambda x: np.exp(-2 * x**2) * (x < 1.5)),
    "lanczos3": Kernel(3, functools.partial(_lanczos, lobes=3)),
    "lanczos4": Kernel(4, _normalised_lanczos4),
    "lanczos5": Kernel(5, functools.partial(_lanczos, lobes=5)),
    "mks2013": Kernel(3, _magic_2013),
    "mks2021": Kernel(5, _magic_2021),
    **{f"spline{order}": Kernel(order // 2 + 1, functools.partial(_spline, order=order)) for order in range(2, 6)},
}
