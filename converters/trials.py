"""One comparison of features, and the figures that sum up many."""

import math
from dataclasses import dataclass

import numpy as np

from . import scoring


@dataclass(frozen=True)
class Trial:
    """One clip at one gain."""

    name: str
    gain_db: int
    got: np.ndarray
    expected: np.ndarray
    #: None where the two cannot be compared.
    errors: scoring.Errors | None = None
    #: What fails it, whatever the errors.
    fault: str | None = None
    #: The cells that clipping changes, at the model's input or at its output.
    clipped: np.ndarray | None = None
    #: The errors beyond what the rounding of stored features explains. If given, the limits apply to these.
    excess: np.ndarray | None = None
    #: What the user should know, whether or not it passes.
    note: str | None = None


def statistics(pools: list[np.ndarray]) -> dict[str, float]:
    """Each is that of the worst pool of errors."""
    return {
        "mean": max((float(errors.mean(dtype=np.float64)) for errors in pools), default=math.inf),
        "p99": max((float(np.percentile(errors, 99)) for errors in pools), default=math.inf),
        "max": max((float(errors.max()) for errors in pools), default=math.inf),
    }
