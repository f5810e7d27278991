"""Runs a model and a reference on clips, and compares each pair of results."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.reference.driver import nearest_reference
from tflite_mel.runtime.extractor import Extractor

from . import scoring
from .clips import Clip, as_spec_takes_it
from .references import Reference
from .tolerances import Tolerances


@dataclass(frozen=True)
class Trial:
    """One clip at one gain."""

    name: str
    gain_db: int
    #: The samples that the reference got.
    clip: np.ndarray
    got: np.ndarray
    expected: np.ndarray
    #: None where the two cannot be compared.
    errors: scoring.Errors | None = None
    #: What fails it, whatever the errors.
    fault: str | None = None
    #: The values that clipping changes, at the model's input or at its output.
    clipped: np.ndarray | None = None
    #: The errors beyond what rounding explains, of stored features or at the output. The tolerances apply to these.
    excess: np.ndarray | None = None
    #: Half a step of an integer output, in percent of the range, where that much is allowed for.
    half_step: float | None = None
    #: What the user should know, whether or not it passes.
    note: str | None = None
    #: The samples that the model got, which it may mix down and resample.
    waveform: np.ndarray | None = None

    @property
    def worst_error(self) -> float:
        """Among the scored values."""
        return float(self.errors.values[self.errors.scored].max()) if self.errors else math.inf


def statistics(pools: list[np.ndarray]) -> dict[str, float]:
    """Each is that of the worst pool of errors."""
    return {
        "mean": max((float(errors.mean(dtype=np.float64)) for errors in pools), default=math.inf),
        "p99": max((float(np.percentile(errors, 99)) for errors in pools), default=math.inf),
        "max": max((float(errors.max()) for errors in pools), default=math.inf),
    }


def run_trials(
    extractor: Extractor, reference: Reference, clips: Iterable[Clip], tolerances: Tolerances
) -> Iterator[Trial]:
    """Each clip at each of the tolerances' gains."""
    options = extractor.model.options
    batch = 1 if options.stream else options.batch
    for group in _groups(clips, batch):
        for gain_db in tolerances.gains_db:
            scaled = [clip * np.float32(10 ** (gain_db / 20)) for _, clip in group]
            results = extractor.batch(scaled) if batch > 1 else [extractor(scaled[0])]
            for (name, _), clip, got in zip(group, scaled, results, strict=True):
                yield replace(_trial(extractor, reference, (name, clip), got, tolerances), gain_db=gain_db)


def _trial(extractor: Extractor, reference: Reference, named: Clip, got: np.ndarray, tolerances: Tolerances) -> Trial:
    (name, clip), spec = named, extractor.spec
    waveform, output = extractor.model.inputs[0], extractor.model.outputs[0]
    # The reference gets the samples as the input rounds them, but not as it clips them: that loss is the model's.
    is_clipped = abs(clip) > (waveform.full_scale or math.inf)
    unmixed = np.where(is_clipped, clip, waveform.rounded(clip))
    fed = as_spec_takes_it(unmixed, extractor.model)
    expected = nearest_reference(got, reference.features(fed, spec), fed, spec)
    trial = Trial(name, 0, fed, got, expected, waveform=unmixed)
    if got.shape != expected.shape:
        return replace(trial, fault=f"{name} has shape {got.shape}, not {expected.shape}")
    if not np.isfinite(got).all():
        return replace(trial, fault=f"{name} gives NaN or infinity")
    clipped = abs(output.rounded(expected) - expected) > (output.scale or 0)
    if tolerances.is_exact and output.scale:
        # Within a ten-thousandth of a step of a tie, either neighbour is right.
        sides = (output.rounded(expected + side * 1e-4 * output.scale) for side in (-1, 1))
        trial = replace(trial, expected=np.clip(got, *sides))
    if is_clipped.any():
        of_clipped = reference.features(as_spec_takes_it(waveform.rounded(clip), extractor.model), spec)
        clipped |= ~np.isclose(of_clipped, expected, rtol=1e-9, atol=0)
        limit = f"the model's input holds up to {waveform.full_scale:.3g}"
        trial = replace(trial, note=f"{name} peaks at {abs(clip).max():.3g} and is clipped, since {limit}")
    errors = scoring.compare(got, trial.expected, spec, clip=fed, within_db=tolerances.within_db, unit=tolerances.unit)
    if output.scale and tolerances.unit == "%" and not tolerances.is_exact and scoring.shrinks_with_the_sound(spec):
        half_step = output.scale / 2 * errors.per_unit
        # Features that are the same everywhere, as those of silence are, say nothing about the step.
        share = float(np.max(half_step)) if np.ptp(expected) else None
        trial = replace(trial, excess=np.maximum(errors.values - half_step, 0), half_step=share)
    return replace(trial, errors=errors, clipped=spec.graph.as_matrix(clipped))


def _groups(clips: Iterable[Clip], size: int) -> Iterator[list[Clip]]:
    """Batches of clips of one length."""
    group: list[Clip] = []
    for clip in clips:
        if len(group) == size or (group and len(clip[1]) != len(group[0][1])):
            yield group
            group = []
        group.append(clip)
    yield group
