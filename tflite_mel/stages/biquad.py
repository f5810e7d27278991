"""Recursive filters on the samples."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from tflite_mel.filters import sections
from tflite_mel.ir import ops
from tflite_mel.ir.edges import first_only
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage

MAX_SECTIONS = 16
#: A pole that is nearer to the unit circle rings for millions of samples.
_LARGEST_POLE = 0.99999

_Section = tuple[Annotated[float, Field(ge=-1e12, le=1e12)], ...]


class Sections(Stage):
    """A stage that has a recursive filter."""

    sos: tuple[_Section, ...] = Field(
        description=f"Up to {MAX_SECTIONS} rows of `[b0, b1, b2, a0, a1, a2]`, as SciPy's designs give them with "
        "`output='sos'`. Keep all their digits: at a low cut-off, the last ones matter."
    )

    takes = ("samples",)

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

    def filtered(self, x: Signal, earlier: Signal | None = None) -> Signal:
        """Runs the filter. The first step of `earlier` is the value that the input has had for ever before the clip."""
        impulse, level = earlier and first_only(earlier), 1.0
        # One recurrence for all sections would be less work, but each section filters the rounding of those before it.
        for section in sections.arranged_for_float32(self._sections):
            x = _through(x, section)
            if impulse and level:
                x = x + _through(impulse, sections.release_of(section) * [level, level, level, 1, 1, 1])
                level *= sections.steady_gain(section)
        return x


class Biquad(Sections, kind="biquad"):
    """Filters the samples with second-order sections, one after another, as `scipy.signal.sosfilt` does.

    Unlike torchaudio's biquads, it does not clip its result.
    """

    before: Literal["first"] | Annotated[float, Field(ge=-1e12, le=1e12)] = Field(
        default=0.0,
        description="The value that the input has had for ever before the clip. With 0 the filter starts at rest, and "
        "`first` is SciPy's `zi=sosfilt_zi(sos) * x[0]`.",
    )

    examples = [
        {"sos": [[0.9726139, -1.9452278, 0.9726139, 1, -1.9444777, 0.9459779]]},
        {"sos": [[2, 0, 0, 2, -1.7, 0], [0.9, 0.2, 0.8, 1, 0.3, 0.7], [1, -0.5, 0.25, 1, 0, 0]]},
        {"sos": [[0.002, 0, 0, 1, -0.998, 0], [1, -0.5, 0.25, 1, 0.3, 0.7]], "before": "first"},
    ]

    def build(self, x: Signal) -> Signal:
        if self.before == "first":
            return self.filtered(x, x)
        return self.filtered(x, x.clip(self.before, self.before) if self.before else None)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        from scipy.signal import sosfilt, sosfilt_zi

        samples = np.asarray(x)
        level = samples[0] if self.before == "first" else self.before
        return xp.array(sosfilt(self._sections, samples, zi=sosfilt_zi(self._sections) * level)[0])


def _through(x: Signal, section: np.ndarray) -> Signal:
    return x.then(ops.Recurrence(sections.state_matrix(section)).normalized())
