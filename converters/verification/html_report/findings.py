"""What the page shows, gathered trial by trial in bounded memory."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ..scoring import Errors
from ..trials import Trial, statistics

STRENGTH_STEP_DB = 5
_STRENGTHS = 32


class Profile:
    """The mean and the worst error in each of some groups of values."""

    def __init__(self, size: int) -> None:
        self.counts, self.sums, self.worst = np.zeros(size), np.zeros(size), np.zeros(size)

    def add(self, groups: np.ndarray, errors: np.ndarray) -> None:
        self.counts += np.bincount(groups, minlength=len(self.counts))
        self.sums += np.bincount(groups, errors, len(self.counts))
        np.maximum.at(self.worst, groups, errors)


class Findings:
    """Of all the trials that pass through `watching`."""

    def __init__(self, bands: int) -> None:
        self.by_band, self.by_strength = Profile(bands), Profile(_STRENGTHS)
        #: For each trial, its name, its gain, and its statistics or its fault.
        self.rows: list[tuple[str, int, dict[str, float] | str]] = []
        self._first: Trial | None = None
        self._worst: tuple[float, Trial] | None = None

    def watching(self, trials: Iterable[Trial]) -> Iterator[Trial]:
        for trial in trials:
            self._add(trial)
            yield trial

    def shown(self, *, passed: bool) -> Trial:
        """The worst trial of a failure. In a pass, the worst is often silence or clicks, which show little."""
        assert self._first and self._worst
        return self._first if passed else self._worst[1]

    def _add(self, trial: Trial) -> None:
        self._first, worst = self._first or trial, math.inf
        if errors := trial.errors:
            scored = errors.values[errors.scored]
            self.by_band.add(np.nonzero(errors.scored)[1], scored)
            self.by_strength.add(_strength_groups(errors).ravel(), errors.values.ravel())
            worst = float(scored.max())
            self.rows.append((trial.name, trial.gain_db, statistics([scored])))
        else:
            self.rows.append((trial.name, trial.gain_db, str(trial.fault)))
        if not self._worst or worst > self._worst[0]:
            self._worst = worst, trial


def _strength_groups(errors: Errors) -> np.ndarray:
    if errors.share_of_range is not None:
        return np.minimum(errors.share_of_range * _STRENGTHS, _STRENGTHS - 1).astype(int)
    assert errors.depth is not None
    return np.clip(errors.depth // STRENGTH_STEP_DB, 0, _STRENGTHS - 1).astype(int)
