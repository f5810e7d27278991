"""What a verification found."""

import json
import shlex
from dataclasses import asdict, dataclass, field
from typing import Any

from .tolerances import Tolerances


@dataclass(frozen=True)
class Report:
    """Errors are in `terms.unit`: dB, or percent of the reference's range for features on no linear or log scale.

    Each recording must hold the limits by itself. The mean and p99 are those of all clips together, at the worst gain.
    """

    #: Whether the model holds its tolerances.
    passed: bool
    #: The tolerances that it was held to.
    terms: Tolerances
    #: What ran the model.
    runtime: str
    #: What the model was compared with.
    reference: str
    #: How many clips were compared.
    clips: int
    #: How many values were scored.
    cells: int
    #: The mean over the scored values.
    mean_error: float
    #: The 99th percentile.
    p99_error: float
    #: The largest.
    max_error: float
    #: The clip with the largest error.
    worst_clip: str
    #: Values too far under their clip's strongest for the tolerances to apply.
    cells_left_out: int
    #: The largest error among those.
    left_out_max_error: float
    #: The share of all values that clipping changes, at an integer input or at either end of an integer output.
    clipped_share: float
    #: Why it did not pass.
    failures: tuple[str, ...]
    #: On a failure, the first stage whose result leaves the reference's. None if that cannot be told.
    stage: str | None = None
    #: The name of the features that took the reference's place.
    against: str | None = None
    #: What makes those features differ, in words.
    causes: tuple[str, ...] = ()
    #: The changes to the Spec that would give them.
    changes: dict[str, Any] = field(default_factory=dict)
    #: How far the rounding of those features can have moved one. That much is allowed on top of the limits.
    allowance: float = 0.0
    #: What is worth knowing whether or not it passed, such as audio that the input clips.
    notes: tuple[str, ...] = ()
    #: The worst recording's or clip's error as a multiple of its limits. Over 1, the model fails.
    times_the_limit: float = 0.0
    #: For a GPU, the same check in float16: on loud audio, and then on quiet audio. The figures above are float32's.
    in_float16: tuple["Report", ...] = ()
    #: For an integer model, the mean and p99 error on each of the built-in signals with hum, an offset or few bits.
    hard_sounds: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def heading(self) -> str:
        """What was compared."""
        return f"{self.runtime} against {self.reference}, on {self.clips} clip{'s' * (self.clips != 1)}"

    @property
    def has_allowance(self) -> bool:
        """Whether the allowance for rounding is large enough to matter."""
        return self.allowance > 0.1 * (self.terms.max or self.terms.p99 or 0)

    @property
    def remarks(self) -> tuple[str, ...]:
        """Why it failed, as far as that is known."""
        stage = [f"the first stage that diverges is {self.stage}"] * bool(self.stage)
        return (*self.failures, *stage, *self.causes)

    @property
    def flags(self) -> str:
        """The changes, for a shell."""
        values = {key: value if isinstance(value, str) else json.dumps(value) for key, value in self.changes.items()}
        return " ".join(f"--set {shlex.quote(f'{key}={value}')}" for key, value in values.items())

    def _in_db(self, error: float) -> float | None:
        return error if self.terms.unit == "dB" else None

    @property
    def mean_error_db(self) -> float | None:
        """`mean_error`, or None where the unit is percent."""
        return self._in_db(self.mean_error)

    @property
    def p99_error_db(self) -> float | None:
        """Likewise for `p99_error`."""
        return self._in_db(self.p99_error)

    @property
    def max_error_db(self) -> float | None:
        """Likewise for `max_error`."""
        return self._in_db(self.max_error)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        in_db = {name: getattr(self, name) for name in ("mean_error_db", "p99_error_db", "max_error_db")}
        return {**asdict(self), **in_db}

    def __str__(self) -> str:
        unit = self.terms.unit
        lines = [
            f"{'passed' if self.passed else 'FAILED'}    {self.heading}",
            f"error     mean {self.mean_error:.2g}, p99 {self.p99_error:.2g}, max {self.max_error:.2g} {unit}"
            + (f" (worst: {self.worst_clip})" if self.max_error else ""),
            f"limit     {self.terms}",
        ]
        if self.has_allowance:
            lines.append(f"allowed   up to {self.allowance:.2g} {unit} more, for the rounding of {self.against}")
        if self.cells_left_out:
            lines.append(
                f"left out  {self.cells_left_out:,} of {self.cells + self.cells_left_out:,} values, "
                f"with errors up to {self.left_out_max_error:.2g} {unit}"
            )
        if self.terms.p99 or self.clipped_share:
            lines.append(f"clipped   {self.clipped_share:.2%} of the values")
        if not self.cells:
            del lines[1:]
        for half in self.in_float16:
            errors = f"mean {half.mean_error:.2g}, p99 {half.p99_error:.2g} {unit}"
            lines.append(f"float16   {errors} on {half.runtime} (limit: {half.terms})")
        lines += [f"note      {note}" for note in self.notes]
        lines += [f"cause     {cause}" for cause in self.remarks]
        return "\n".join([*lines, *[f"to match  convert with {self.flags}"] * bool(self.changes)])
