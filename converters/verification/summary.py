"""Turns the errors of trials into a verdict and a report."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from .clips import BUILT_IN
from .report import Report
from .scoring import Unit
from .tolerances import USUAL_INT8_STEP_DB, Tolerances
from .trials import Trial, statistics

_MOST_NAMED = 3
#: One clip's mean and p99 scatter around its recording's, so they may be this many times the limits.
_CLIP_ALLOWANCE = 2
#: After a logarithm an output may have to span silence too, so its half step may be this many times the limit.
_COARSEST_LOG_STEP = {"dB": 2, "%": 5}


@dataclass(frozen=True, order=True)
class _Verdict:
    """How some errors compare with the limits."""

    times_the_limit: float = 0.0
    failures: tuple[str, ...] = ()


@dataclass
class _Pool:
    """The scored errors of some trials. `whole` has them as measured, and `counted` once rounding is excused."""

    whole: list[np.ndarray] = field(default_factory=list)
    counted: list[np.ndarray] = field(default_factory=list)

    def add(self, trial: Trial) -> "_Pool":
        assert trial.errors
        self.whole.append(trial.errors.values[trial.errors.scored].astype(np.float32))
        self.counted.append(self.whole[-1] if trial.excess is None else trial.excess[trial.errors.scored].astype("f4"))
        return self

    def verdict(self, limits: Tolerances, where: str) -> _Verdict:
        counted = statistics([np.concatenate(self.counted)])
        # Only a failure's message quotes the whole errors.
        whole = statistics([np.concatenate(self.whole)]) if limits.missed(counted) else counted
        failures = tuple(f"{sentence}, in {where}" for sentence in limits.missed(whole, counted))
        return _Verdict(limits.times_the_limit(counted), failures)


def summarize(
    trials: Iterable[Trial], tolerances: Tolerances, runtime: str, reference: str, *, is_linear: bool = False
) -> tuple[Report, Trial]:
    """Returns the report, and the trial that is furthest off. `is_linear` says that features shrink with the sound.

    Each recording must meet the limits by itself at each gain, and no clip may be far over them. Only the scored
    errors are kept, so memory stays small.
    """
    pools: dict[tuple[int, str], _Pool] = defaultdict(_Pool)
    half_steps: list[tuple[float, str]] = []
    hard_sounds: dict[str, tuple[float, float]] = {}
    faults, notes, largest = [], [], (-1.0, "")
    verdicts: list[_Verdict] = []
    worst: tuple[_Verdict, Trial] | None = None
    clips, clipped, left_out, left_out_max = 0, 0, 0, 0.0
    for trial in trials:
        clips += trial.gain_db == 0
        faults.append(trial.fault)
        notes.append(trial.note)
        where = trial.at_gain(trial.name)
        largest = max(largest, (trial.worst_error, where))
        verdict = _Verdict(math.inf) if trial.fault else _Pool().add(trial).verdict(_for_one_clip(tolerances), where)
        worst = worst if worst and worst[0] >= verdict else (verdict, trial)
        # A built-in clip may be one frame, too short for a p99. Their pool is small enough to show any bad clip.
        verdicts += [verdict] * bool(trial.fault or trial.recording != BUILT_IN or tolerances.p99 is None)
        if trial.errors is None:
            continue
        pools[trial.gain_db, trial.at_gain(trial.recording)].add(trial)
        left_out += int((~trial.errors.scored).sum())
        left_out_max = max(left_out_max, trial.errors.values[~trial.errors.scored].max(initial=0))
        clipped += 0 if trial.clipped is None else int(trial.clipped.sum())
        if trial.is_hard_sound:
            figures = statistics([trial.errors.values[trial.errors.scored]])
            hard_sounds[trial.name] = figures["mean"], figures["p99"]
        elif trial.half_step is not None:
            half_steps.append((trial.half_step, where))
    assert worst
    verdicts += [pool.verdict(tolerances, where) for (_, where), pool in pools.items()]
    if half_steps and tolerances.p99:
        coarsest = tolerances.p99 * (1 if is_linear else _COARSEST_LOG_STEP[tolerances.unit])
        verdicts.append(_step_verdict(min(half_steps)[0], coarsest, tolerances.unit))
        notes.insert(0, _step_note(*max(half_steps), tolerances, is_linear=is_linear))
    # Of equal verdicts the first is taken, since a clip says more exactly where a fault lies than its recording does.
    verdict = max(verdicts, key=lambda each: each.times_the_limit)
    by_gain = [
        np.concatenate([errors for (own, _), pool in pools.items() if own == gain for errors in pool.whole])
        for gain in {gain for gain, _ in pools}
    ]
    count, found, failures = sum(map(len, by_gain)), statistics(by_gain), _first_few(faults) or verdict.failures
    report = Report(
        passed=not failures,
        terms=tolerances,
        runtime=runtime,
        reference=reference,
        clips=clips,
        cells=count,
        mean_error=found["mean"],
        p99_error=found["p99"],
        max_error=largest[0],
        worst_clip=largest[1],
        cells_left_out=left_out,
        left_out_max_error=float(left_out_max),
        clipped_share=clipped / max(count + left_out, 1),
        failures=failures,
        notes=_first_few(notes),
        times_the_limit=verdict.times_the_limit,
        hard_sounds=hard_sounds,
    )
    return report, worst[1]


def _for_one_clip(limits: Tolerances) -> Tolerances:
    mean, p99 = (limit and _CLIP_ALLOWANCE * limit for limit in (limits.mean, limits.p99))
    return replace(limits, mean=mean, p99=p99)


def _step_verdict(finest: float, limit: float, unit: Unit) -> _Verdict:
    """Fails an output whose quantization is too coarse. Its rounding is excused, so otherwise zeros could pass."""
    size = f"{finest:.3g} dB" if unit == "dB" else f"{finest:.3g}% of the range even on the loudest clip"
    failure = f"half a step of the output is {size}, which is over the limit of {limit:.3g}"
    return _Verdict(finest / limit, (failure,) * (finest > limit))


def _step_note(coarsest: float, where: str, limits: Tolerances, *, is_linear: bool) -> str | None:
    if limits.unit == "dB":
        facts = f"the output's step is {2 * coarsest:.2g} dB, where the limits allow for {USUAL_INT8_STEP_DB:.2g}"
        return f"{facts}. The further rounding is excused" if 2 * coarsest > 1.02 * USUAL_INT8_STEP_DB else None
    if coarsest <= (limits.p99 or 0):
        return None
    facts = f"half a step is {coarsest:,.1f}% of the range of {where}. The limit applies to the error beyond that"
    if is_linear:
        return f"the output's step loses quiet sound: {facts}. A log or dB stage, or a float output, keeps quiet sound"
    return f"the output's step is coarse: {facts}"


def _first_few(sentences: list[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, sentences)))[:_MOST_NAMED]
