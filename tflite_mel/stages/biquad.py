"""Recursive filters on the samples."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage

MAX_SECTIONS = 16
#: A pole that is nearer to the unit circle rings for millions of samples.
_LARGEST_POLE = 0.99999

_Section = tuple[Annotated[float, Field(ge=-1e12, le=1e12)], ...]


class Biquad(Stage, kind="biquad"):
    """Filters the samples with second-order sections, one after another, as `scipy.signal.sosfilt` does.

    The filter starts at rest. Unlike torchaudio's biquads, it does not clip its result.
    """

    sos: tuple[_Section, ...] = Field(
        description=f"Up to {MAX_SECTIONS} rows of `[b0, b1, b2, a0, a1, a2]`, as SciPy's designs give them with "
        "`output='sos'`. Keep all their digits: at a low cut-off, the last ones matter."
    )

    takes = ("samples",)
    examples = [
        {"sos": [[0.9726139, -1.9452278, 0.9726139, 1, -1.9444777, 0.9459779]]},
        {"sos": [[2, 0, 0, 2, -1.7, 0], [0.9, 0.2, 0.8, 1, 0.3, 0.7], [1, -0.5, 0.25, 1, 0, 0]]},
    ]

    @field_validator("sos", mode="before")
    @classmethod
    def _as_rows(cls, sos: Any) -> Any:
        """One section may be written without the outer list."""
        return [sos] if isinstance(sos, list | tuple) and sos and not hasattr(sos[0], "__len__") else sos

    @field_validator("sos")
    @classmethod
    def _check(cls, sos: tuple[_Section, ...]) -> tuple[_Section, ...]:
        if not 1 <= len(sos) <= MAX_SECTIONS or any(len(row) != 6 for row in sos):
            raise ValueError(f"give 1 to {MAX_SECTIONS} rows of six numbers, as in [[b0, b1, b2, a0, a1, a2]]")
        for number, row in enumerate(sos, 1):
            if abs(row[3]) < 1e-12:
                raise ValueError(f"a0, the fourth number, is zero in row {number}. It is usually 1")
            if (radius := abs(np.roots(row[3:])).max(initial=0)) > _LARGEST_POLE:
                raise ValueError(
                    f"row {number} has a pole of radius {radius:.7g}, so it is unstable or rings too long. The limit "
                    f"is {_LARGEST_POLE}. Check that the order is b0, b1, b2, a0, a1, a2, with SciPy's signs"
                )
        return sos

    @property
    def _sections(self) -> np.ndarray:
        return np.array(self.sos) / np.array(self.sos)[:, 3:4]

    def build(self, x: Signal) -> Signal:
        return x.then(ops.Recurrence(_in_series(self._sections)).normalized())

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        from scipy.signal import sosfilt

        return xp.array(sosfilt(self._sections, np.asarray(x)))


def _in_series(sections: np.ndarray) -> np.ndarray:
    """Returns the matrix of one recurrence, whose state holds two values for each section."""
    matrix = np.eye(2 * len(sections) + 1)
    for number, section in enumerate(sections):
        own = [2 * number, 2 * number + 1, -1]
        matrix[:, own] = matrix[:, own] @ _section_matrix(*section)
    return matrix


def _section_matrix(b0: float, b1: float, b2: float, a0: float, a1: float, a2: float) -> np.ndarray:
    """At a low cut-off the direct form's two delayed values are nearly equal, and float32 loses their difference.

    So the second value of the state is the part of the older one that the newer does not explain.
    """
    direct = np.array([[-a1, 1, b1 - b0 * a1], [-a2, 0, b2 - b0 * a2], [1, 0, b0]])
    correlation = -a1 / (1 + a2)
    to_direct = np.array([[1, correlation, 0], [0, np.sqrt(1 - correlation**2), 0], [0, 0, 1]])
    return to_direct @ direct @ np.linalg.inv(to_direct)
