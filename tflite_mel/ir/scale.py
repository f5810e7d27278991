"""How features stand for the strength of a sound, where they do. Scoring and plots read it."""

from dataclasses import astuple, dataclass, replace

import numpy as np

#: Where linear features are zero, they count as this. float32 holds nothing smaller.
_SMALLEST = 1e-37


@dataclass(frozen=True, eq=False)
class Scale:
    """A feature is `factor * q + shift`, or `factor * ln(q) + shift`, for a magnitude or a power `q`."""

    #: 1 for a magnitude, and 2 for a power.
    power: int
    is_logarithmic: bool = False
    #: Each is one number, or one for each band.
    factor: np.ndarray | float = 1.0
    shift: np.ndarray | float = 0.0

    @property
    def is_uniform(self) -> bool:
        """Whether it is the same in every band."""
        return np.ndim(self.factor) == np.ndim(self.shift) == 0

    def is_like(self, other: "Scale") -> bool:
        """Whether both are one and the same in every band."""
        return self.is_uniform and other.is_uniform and astuple(self) == astuple(other)

    def after_affine(self, factor: np.ndarray | float, shift: np.ndarray | float = 0.0) -> "Scale | None":
        """Returns the scale of `x * factor + shift`. A shift rounds a linear spectrum's weak values away, so None."""
        if np.any(shift) and not self.is_logarithmic:
            return None
        return replace(self, factor=self.factor * factor, shift=self.shift * factor + shift)

    def after_log(self, factor: float) -> "Scale | None":
        """Returns the scale of `factor * ln(x)`, or None if `x` is a logarithm already."""
        if self.is_logarithmic:
            return None
        return Scale(self.power, True, factor, factor * np.log(self.factor))

    def decibels(self, features: np.ndarray) -> np.ndarray:
        """Returns 10 log10 of each power, or 20 log10 of each magnitude, up to a constant."""
        x = (features.astype(np.float64) - self.shift) / self.factor
        return (x if self.is_logarithmic else np.log(np.maximum(x, _SMALLEST))) * 20 / np.log(10) / self.power
