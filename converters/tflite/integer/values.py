"""What a signal is on its way through an integer graph.

The DFT, the mel matrix and the log are written together, and so are the linear steps after the log. So most ops only
add to a description, and a later one writes it out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.ops import Constant

from ..builder import Tensor
from .int16_builder import Int16Builder


@dataclass(frozen=True)
class Samples:
    """Samples as [batch, samples]. They are `(x + rest) * gain`, with a pre-emphasis that is still to be applied."""

    x: Tensor
    preemphasis: float = 0.0
    #: Mixed or resampled audio has a second word, with what `x` lost by rounding.
    rest: Tensor | None = None
    gain: float = 1.0

    def each(self, function: Callable[[Tensor], Tensor]) -> "Samples":
        """Returns the samples with `function` applied to each of their words."""
        return replace(self, x=function(self.x), rest=self.rest and function(self.rest))

    def plus(self, g: Int16Builder, other: "Samples") -> "Samples":
        """Returns the sum of samples that have the same words and gain."""
        return replace(self, x=g.add(self.x, other.x), rest=self.rest and other.rest and g.add(self.rest, other.rest))

    def reshape(self, *shape: int) -> "Samples":
        """Returns the samples in another shape."""
        return self.each(lambda x: x.reshape(*shape))

    def part(self, first: int, count: int) -> "Samples":
        """Returns `count` samples from `first` on."""
        return self.each(lambda x: x[:, first : first + count])


@dataclass(frozen=True)
class Magnitudes:
    """The magnitudes of samples."""

    of: Samples


@dataclass(frozen=True)
class Peak:
    """Each clip's largest sample or magnitude, to a power."""

    of: Samples
    is_signed: bool
    power: float = 1


@dataclass(frozen=True)
class Frames:
    """Frames as [rows, length], with the linear steps that are still to be applied."""

    rows: Tensor
    #: With pre-emphasis over the signal, these are the frames of each sample's predecessor.
    previous: Tensor | None
    preemphasis: float
    batch: int
    sample_rate: int
    #: Whether bands far under the strongest count too, as they do once a later stage mixes or normalises them.
    needs_weak_bands: bool
    emphasis: ops.FramePreemphasis = ops.FramePreemphasis(0.0, remove_mean=False)  # noqa: RUF009, it is frozen
    window: Constant = 1.0
    #: The frames of the samples' second word, if they have one. Such samples have no pre-emphasis left to apply.
    rest: Tensor | None = None

    @property
    def unit_window(self) -> tuple[np.ndarray, float]:
        """The window with a peak of 1, and the gain that is left."""
        window = np.ones(self.rows.shape[1]) * self.window
        gain = float(abs(window).max()) or 1.0
        return window / gain, gain


@dataclass(frozen=True)
class LinearBands:
    """The spectrum of some frames, perhaps through a matrix, and perhaps of a clip that is divided by its peak."""

    frames: Frames
    n_fft: int
    power: int = 2
    matrix: np.ndarray | None = None
    peak: Peak | None = None

    @property
    def filterbank(self) -> np.ndarray:
        """The matrix, or one that leaves the bins as they are."""
        return np.eye(self.n_fft // 2 + 1) if self.matrix is None else self.matrix

    @property
    def bound(self) -> float:
        """The most that a band can be, for samples within full scale."""
        frames = self.frames
        emphasis = (1 + abs(frames.preemphasis or frames.emphasis.coefficient)) * (1 + frames.emphasis.remove_mean)
        window = np.ones(frames.rows.shape[1]) * frames.window * emphasis
        if self.matrix is None:
            return float(abs(window).sum()) ** self.power
        # Parseval's theorem bounds the power of all the bins together.
        energy = self.n_fft * float(window @ window)
        return float(self.matrix.max() * energy if self.power == 2 else np.sqrt((self.matrix**2).sum(0).max() * energy))


@dataclass(frozen=True)
class Exponential:
    """The values `exp(x + shift)`, which are at most `bound`."""

    x: Tensor
    shift: float
    bound: float


@dataclass(frozen=True)
class Logs:
    """Logarithms, or other values that one integer holds well.

    They are `(x @ matrix) * factor + shift`, and then fitted to a length. All of that is applied once, at the end.
    """

    x: Tensor
    shift: Constant
    factor: Constant = 1.0
    matrix: np.ndarray | None = None
    steps: int | None = None
    padding: Constant = 0.0
    #: How far apart two of a band's integers can lie, in full scales. It is 1 where none is negative.
    spread: float = 2

    @property
    def bound(self) -> float:
        """The most that a value's magnitude can be, with no matrix or length left to apply."""
        return float(np.max(self.x.top * np.abs(self.factor) + np.abs(self.shift))) or 1.0

    def then(self, factor: Constant, shift: Constant = 0.0) -> "Logs":
        """Returns the values times `factor`, plus `shift`."""
        after = {name: getattr(self, name) * factor + shift for name in ("shift", "padding")}
        return replace(self, factor=self.factor * factor, **after)

    @property
    def is_plain(self) -> bool:
        """Whether `x` is the values but for one positive factor and one shift, so that it can be compared as it is."""
        is_uniform = np.ndim(self.factor) == np.ndim(self.shift) == 0
        return self.matrix is None and self.steps is None and is_uniform and bool(self.factor > 0)


@dataclass(frozen=True)
class Features:
    """Values in the output's scale, which can only be moved about."""

    x: Tensor


@dataclass(frozen=True)
class Energy:
    """The squares of frames. With a weight, each frame's sum of them times that."""

    frames: Frames
    weight: float | None = None


@dataclass(frozen=True)
class Squares:
    """The square of each value."""

    of: Logs


@dataclass(frozen=True)
class OfVariance:
    """A function of the mean square of some values over the clip. With no values, it is a constant."""

    function: Callable[[np.ndarray], np.ndarray]
    of: Logs | None = None
    over_bands: bool = False


@dataclass(frozen=True)
class Counts:
    """Places in a stream, as `x * factor + shift`. `x` is [batch, steps], at a scale of 1."""

    x: Tensor
    factor: float = 1
    shift: float = 0

    def times(self, factor: float, shift: float = 0) -> "Counts":
        """Returns the counts times `factor`, plus `shift`."""
        return Counts(self.x, self.factor * factor, self.shift * factor + shift)


@dataclass(frozen=True)
class Reciprocals:
    """Reciprocals have no bound, so only a quotient that is known to have one can use them."""
