"""Sums trials up as a report."""

from collections.abc import Iterable

import numpy as np

from .report import Report
from .tolerances import Tolerances
from .trials import Trial, statistics

_MOST_NAMED = 3


def summarize(trials: Iterable[Trial], tolerances: Tolerances, runtime: str, reference: str) -> tuple[Report, Trial]:
    """The report, and the worst trial. Only the scored errors are kept, so memory stays small."""
    by_gain: dict[int, list[np.ndarray]] = {}
    faults, notes, worst, excess = [], [], None, None
    clips, clipped, left_out, left_out_max = 0, 0, 0, 0.0
    for trial in trials:
        clips += trial.gain_db == 0
        faults.append(trial.fault)
        notes.append(trial.note)
        worst = trial if worst is None or trial.worst_error > worst.worst_error else worst
        if trial.errors is None:
            continue
        values, scored = trial.errors.values, trial.errors.scored
        by_gain.setdefault(trial.gain_db, []).append(values[scored].astype(np.float32))
        left_out += int((~scored).sum())
        left_out_max = max(left_out_max, values[~scored].max(initial=0))
        clipped += 0 if trial.clipped is None else int((trial.clipped & scored).sum())
        excess = None if trial.excess is None else statistics([trial.excess[scored]])
    assert worst
    pooled = [np.concatenate(errors) for errors in by_gain.values()]
    count, found = sum(map(len, pooled)), statistics(pooled) | {"max": worst.worst_error}
    failures = _first_few(faults) or tuple(tolerances.missed(found, excess))
    report = Report(
        passed=not failures,
        terms=tolerances,
        runtime=runtime,
        reference=reference,
        clips=clips,
        cells=count,
        mean_error=found["mean"],
        p99_error=found["p99"],
        max_error=found["max"],
        worst_clip=worst.name,
        cells_left_out=left_out,
        left_out_max_error=float(left_out_max),
        clipped_share=clipped / max(count, 1),
        failures=failures,
        notes=_first_few(notes),
    )
    return report, worst


def _first_few(sentences: list[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, sentences)))[:_MOST_NAMED]
