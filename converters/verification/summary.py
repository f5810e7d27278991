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
    excess_by_gain: dict[int, list[np.ndarray]] = {}
    half_steps: dict[int, list[float]] = {}
    faults, notes, worst = [], [], None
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
        if trial.excess is not None:
            excess_by_gain.setdefault(trial.gain_db, []).append(trial.excess[scored].astype(np.float32))
        if trial.half_step is not None:
            half_steps.setdefault(trial.gain_db, []).append(trial.half_step)
    assert worst
    pooled = [np.concatenate(errors) for errors in by_gain.values()]
    count, found = sum(map(len, pooled)), statistics(pooled) | {"max": worst.worst_error}
    excess = statistics([np.concatenate(errors) for errors in excess_by_gain.values()]) if excess_by_gain else None
    failures = _first_few(faults) or tuple(tolerances.missed(found, excess))
    if half_steps and excess and tolerances.p99:
        failures = failures or _step_failures(half_steps, tolerances.p99)
        notes.insert(0, _step_note(half_steps, tolerances.p99, excess["p99"]))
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


def _step_failures(half_steps: dict[int, list[float]], limit: float) -> tuple[str, ...]:
    """Rounding is excused on quiet sound. If it excused every clip, an output of zeros could pass."""
    finest = min(map(min, half_steps.values()))
    reason = f"half a step of the output is {finest:.3g}% of the range even on the loudest clip"
    return (f"{reason}, which is over the limit of {limit:.3g}",) * (finest > limit)


def _step_note(half_steps: dict[int, list[float]], limit: float, excess: float) -> str | None:
    coarse = {gain: share for gain, shares in half_steps.items() if (share := max(shares)) > limit}
    if not coarse:
        return None
    gain = max(coarse)
    return (
        f"the output's step loses quiet sound: at a gain of {gain} dB, half a step is up to {coarse[gain]:,.1f}% of a "
        f"clip's range. The limit applies to the error beyond half a step, whose p99 is {excess:.2g}%. "
        "A log or dB stage, or a float output, keeps quiet sound"
    )


def _first_few(sentences: list[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, sentences)))[:_MOST_NAMED]
