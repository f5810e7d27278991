"""What a verification found."""

import json
import shlex
from dataclasses import asdict, dataclass, field
from typing import Any

from .tolerances import Tolerances


@dataclass(frozen=True)
class ScoreCheck:
    """How far a joined model's scores are from those of the reference kernels, in percent of the scores' range."""

    rows: int
    max_error: float
    limit: float

    def __str__(self) -> str:
        how = f"at most {self.max_error:.2g}% of their range from" if self.max_error else "equal to"
        return f"{how} the reference kernels', in {self.rows:,} row{'s' * (self.rows != 1)} (limit: {self.limit:.1f}%)"


@dataclass(frozen=True)
class Report:
    """The result of comparing a model with a reference.

    Errors are in `terms.unit`: dB, or percent of the reference's range for features on no linear or log scale.
    Each recording must meet the limits by itself. The mean and p99 are those of all clips together, at the worst gain.
    """

    #: Whether the model meets its tolerances.
    passed: bool
    #: The tolerances that the model was checked against.
    terms: Tolerances
    #: What ran the model.
    runtime: str
    #: What the model was compared with.
    reference: str
    #: How many clips were compared.
    clips: int
    #: How many values were scored.
    cells: int
    #: The mean error of the scored values.
    mean_error: float
    #: The error that 99% of the scored values stay under.
    p99_error: float
    #: The largest error of a scored value.
    max_error: float
    #: The clip with the largest error.
    worst_clip: str
    #: How many values were too far under their clip's loudest for the tolerances to apply.
    cells_left_out: int
    #: The largest error among the values that were left out.
    left_out_max_error: float
    #: The share of all values that clipping changes, at an integer input or at either end of an integer output.
    clipped_share: float
    #: A sentence for each reason why the model did not pass.
    failures: tuple[str, ...]
    #: On a failure, the first stage whose result differs from the reference's. None if that is unknown.
    stage: str | None = None
    #: The name of the features that took the reference's place.
    against: str | None = None
    #: What makes the `against` features differ, in words.
    causes: tuple[str, ...] = ()
    #: The changes to the Spec that would give the `against` features.
    changes: dict[str, Any] = field(default_factory=dict)
    #: How far rounding can have moved a value of the `against` features. That much is allowed on top of the limits.
    allowance: float = 0.0
    #: What is worth knowing whether or not the model passed, such as audio that the input clips.
    notes: tuple[str, ...] = ()
    #: The worst recording's or clip's error as a multiple of its limits. Over 1, the model fails.
    times_the_limit: float = 0.0
    #: For a GPU, the same check in float16: on loud audio, and then on quiet audio. The other figures are float32's.
    in_float16: tuple["Report", ...] = ()
    #: For an integer model, the mean and p99 error on each of the built-in signals with hum, an offset or few bits.
    hard_sounds: dict[str, tuple[float, float]] = field(default_factory=dict)
    #: For a joined model's C, the check of its scores. The other figures are those of its features.
    scores: ScoreCheck | None = None
    #: For a model with named results, the check of each. The other figures are those of the worst.
    results: dict[str, "Report"] = field(default_factory=dict)

    @property
    def heading(self) -> str:
        """A line that says what was compared with what."""
        return f"{self.runtime} against {self.reference}, on {self.clips} clip{'s' * (self.clips != 1)}"

    @property
    def has_allowance(self) -> bool:
        """Whether the allowance for rounding is large enough to matter."""
        return self.allowance > 0.1 * (self.terms.max or self.terms.p99 or 0)

    @property
    def remarks(self) -> tuple[str, ...]:
        """The reasons for a failure, as far as they are known."""
        stage = [f"the first stage that diverges is {self.stage}"] * bool(self.stage)
        return (*self.failures, *stage, *self.causes)

    @property
    def flags(self) -> str:
        """The `changes`, as `--set` flags that are quoted for a shell."""
        values = {key: value if isinstance(value, str) else json.dumps(value) for key, value in self.changes.items()}
        return " ".join(f"--set {shlex.quote(f'{key}={value}')}" for key, value in values.items())

    def _in_db(self, error: float) -> float | None:
        return error if self.terms.unit == "dB" else None

    @property
    def mean_error_db(self) -> float | None:
        """The mean error in dB, or None where the unit is percent."""
        return self._in_db(self.mean_error)

    @property
    def p99_error_db(self) -> float | None:
        """The 99th percentile of the errors in dB, or None where the unit is percent."""
        return self._in_db(self.p99_error)

    @property
    def max_error_db(self) -> float | None:
        """The largest error in dB, or None where the unit is percent."""
        return self._in_db(self.max_error)

    def to_dict(self) -> dict[str, Any]:
        """Returns the report as plain data, as `--json` prints it."""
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
        for name, own in self.results.items():
            lines.append(f"result    {name}: max {own.max_error:.2g} {own.terms.unit}" + ", FAILED" * (not own.passed))
        lines += [f"scores    {self.scores}"] * bool(self.scores)
        lines += [f"note      {note}" for note in self.notes]
        lines += [f"cause     {cause}" for cause in self.remarks]
        return "\n".join([*lines, *[f"to match  convert with {self.flags}"] * bool(self.changes)])
