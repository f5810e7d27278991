"""What a search found."""

from dataclasses import dataclass, field
from typing import Any

from tflite_mel.spec import Spec


@dataclass(frozen=True)
class Match:
    """What `match` found."""

    #: Whether `spec` gives the features.
    matched: bool
    #: The Spec that matches or else the nearest. None if nothing comes near.
    spec: Spec | None
    #: The worst error, in `unit`.
    error: float
    #: The largest error that counts as a match.
    limit: float
    #: "dB", or "%" for percent of the features' range.
    unit: str
    #: The preset that it is, if any.
    preset: str | None = None
    #: Each key of the Spec that this clip could not determine, and why.
    undetermined: dict[str, str] = field(default_factory=dict)
    #: What may stand in the way of a match.
    hints: tuple[str, ...] = ()
    #: How much of the error the rounding of the stored features explains. That much is allowed on top of the limit.
    allowance: float = 0.0
    #: Whether the time limit or Ctrl-C ended the search before it found a match.
    was_stopped: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Returns the result as plain data, as `--json` prints it."""
        return {**vars(self), "spec": self.spec and self.spec.to_dict()}

    def __str__(self) -> str:
        rounding = f", and {self.allowance:.2g} for the features' rounding" if self.allowance > self.limit / 10 else ""
        error = f"{self.error:.2g} {self.unit} (limit {self.limit:g}{rounding})"
        if self.matched:
            lines = [f"matched   {f'the {self.preset} preset, ' if self.preset else ''}within {error}"]
        else:
            lines = [
                f"NO MATCH  the nearest Spec is off by up to {error}" if self.spec else "NO MATCH  no Spec comes near"
            ]
        lines += [f"unknown   {key}: {why}" for key, why in self.undetermined.items()]
        return "\n".join([*lines, *(f"hint      {hint}" for hint in self.hints)])
