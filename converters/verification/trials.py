"""Runs a model and a reference on clips, and compares each pair of results."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tflite_mel.audio.samples import peak
from tflite_mel.errors import ClippedFeatures
from tflite_mel.reference.driver import nearest_reference
from tflite_mel.runtime.extractor import Extractor
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.spec import Spec

from ..tflite.back_end import PCM16_STEP
from . import scoring
from .clips import Clip, as_spec_takes_it
from .references import Reference
from .tolerances import USUAL_INT8_STEP_DB, Tolerances

_PCM = TensorInfo("waveform", (), "int16", PCM16_STEP)


@dataclass(frozen=True)
class Trial:
    """The model's and the reference's features of one clip at one gain, and how they differ."""

    name: str
    gain_db: int
    #: The samples that the reference got.
    clip: np.ndarray
    got: np.ndarray
    expected: np.ndarray
    #: None where `got` and `expected` cannot be compared.
    errors: scoring.Errors | None = None
    #: A reason to fail the trial, whatever the errors.
    fault: str | None = None
    #: The values that clipping changes, at the model's input or at its output.
    clipped: np.ndarray | None = None
    #: The errors beyond what rounding explains, of stored features or at the output. The tolerances apply to these.
    excess: np.ndarray | None = None
    #: Half a step of an integer output, in the errors' unit.
    half_step: float | None = None
    #: What the user should know, whether or not the trial passes.
    note: str | None = None
    #: The samples that the model got, which it may mix down and resample.
    waveform: np.ndarray | None = None
    #: The name of the recording that the clip was cut from.
    recording: str = "the recording"
    is_hard_sound: bool = False

    def at_gain(self, name: str) -> str:
        """Returns `name`, which is the clip's or its recording's, with the gain if the audio was lowered."""
        return name + f", at a gain of {self.gain_db} dB" * bool(self.gain_db)

    @property
    def worst_error(self) -> float:
        """The largest error among the scored values, or infinity if nothing could be compared."""
        return float(self.errors.values[self.errors.scored].max()) if self.errors else math.inf


def statistics(pools: list[np.ndarray]) -> dict[str, float]:
    """Returns the mean, p99 and max. Each is taken from whichever of the `pools` of errors is worst in it."""
    return {
        "mean": max((float(errors.mean(dtype=np.float64)) for errors in pools), default=math.inf),
        "p99": max((float(np.percentile(errors, 99)) for errors in pools), default=math.inf),
        "max": max((float(errors.max()) for errors in pools), default=math.inf),
    }


def run_trials(
    extractor: Extractor, reference: Reference, clips: Iterable[Clip], tolerances: Tolerances
) -> Iterator[Trial]:
    """Yields a trial for each of `clips` at each gain of `tolerances`."""
    options = extractor.model.options
    batch = 1 if options.stream else options.batch
    for group in _groups(clips, batch):
        gains = [(0,) if clip.is_hard_sound else tolerances.gains_for(peak(clip.samples)) for clip in group]
        for gain_db in tolerances.gains_db:
            if not (chosen := [clip for clip, own in zip(group, gains, strict=True) if gain_db in own]):
                continue
            scaled = [clip._replace(samples=clip.samples * np.float32(10 ** (gain_db / 20))) for clip in chosen]
            with warnings.catch_warnings():
                # The report counts clipped features itself.
                warnings.simplefilter("ignore", ClippedFeatures)
                audio = [clip.samples for clip in scaled]
                results = extractor.batch(audio) if batch > 1 else [extractor(audio[0])]
            for clip, got in zip(scaled, results, strict=True):
                trial = replace(_trial(extractor, reference, clip, got, tolerances), gain_db=gain_db)
                if tolerances.unit == "dB" and not gain_db and not trial.fault and not trial.note:
                    trial = replace(trial, fault=_clipped_silence(trial, extractor.spec))
                yield trial


def _trial(extractor: Extractor, reference: Reference, given: Clip, got: np.ndarray, tolerances: Tolerances) -> Trial:
    name, clip, spec = given.name, given.samples, extractor.spec
    waveform, output = extractor.model.inputs[0], extractor.model.outputs[0]
    # An integer input stands for 16-bit PCM. Any coarser rounding, and clipping, are the model's own loss.
    is_clipped = abs(clip) > (waveform.full_scale or math.inf)
    unmixed = np.where(is_clipped, clip, _PCM.rounded(clip)) if waveform.scale else clip
    fed = as_spec_takes_it(unmixed, extractor.model)
    expected = nearest_reference(got, reference.features(fed, spec), fed, spec)
    trial = Trial(
        name, 0, fed, got, expected, waveform=unmixed, recording=given.recording, is_hard_sound=given.is_hard_sound
    )
    if got.shape != expected.shape:
        return replace(trial, fault=f"{name} has shape {got.shape}, not {expected.shape}")
    if not np.isfinite(got).all():
        return replace(trial, fault=f"{name} gives NaN or infinity")
    clipped = abs(output.rounded(expected) - expected) > (output.scale or math.inf)
    if given.is_hard_sound:
        got, clipped = np.where(clipped, expected, got), np.zeros_like(clipped)
    if tolerances.is_exact and output.scale:
        # Within a ten-thousandth of a step of a tie, either neighbour is right.
        sides = (output.rounded(expected + side * 1e-4 * output.scale) for side in (-1, 1))
        trial = replace(trial, expected=np.clip(got, *sides))
    if is_clipped.any():
        of_clipped = reference.features(as_spec_takes_it(waveform.rounded(clip), extractor.model), spec)
        clipped |= ~np.isclose(of_clipped, expected, rtol=1e-9, atol=0)
        limit = f"the model's input holds up to {waveform.full_scale:.3g}"
        trial = replace(trial, note=f"{name} peaks at {abs(clip).max():.3g} and is clipped, since {limit}")
    # Hum holds a band so steady that dividing by its deviation leaves nothing but rounding.
    rounding = scoring.INTEGER_ROUNDING if given.is_hard_sound else 1.0
    errors = scoring.compare(
        got, trial.expected, spec, clip=fed, within_db=tolerances.within_db, unit=tolerances.unit, rounding=rounding
    )
    if output.scale and not tolerances.is_exact:
        trial = _beyond_rounding(trial, errors, output.scale, spec)
    return replace(trial, errors=errors, clipped=spec.graph.as_matrix(clipped))


def _beyond_rounding(trial: Trial, errors: scoring.Errors, step: float, spec: Spec) -> Trial:
    """Adds the errors that remain once the rounding that an integer output cannot avoid is excused."""
    if errors.depth is None:
        # A step is a larger share of one clip's range than of another's, whatever the model does.
        half_step = step / 2 * errors.per_unit
        # Features that are the same everywhere, as those of silence are, say nothing about the step.
        share = float(np.max(half_step)) if np.ptp(trial.expected) else None
        return replace(trial, excess=np.maximum(errors.values - half_step, 0), half_step=share)
    expected = spec.graph.as_matrix(trial.expected)
    half_step = step / 2 * scoring.decibels_per_unit(spec)
    # The limits allow for a usual step. A floor far down, or a classifier's own scale, can call for a coarser one.
    excused = np.minimum(errors.values, half_step) * np.maximum(1 - USUAL_INT8_STEP_DB / 2 / half_step, 0)
    # They also expect rounding errors to average out, while those of a floor, of padding or of hum are alike.
    _, places, counts = np.unique(expected.ravel(), return_inverse=True, return_counts=True)
    is_steady = trial.is_hard_sound | (counts[places].reshape(expected.shape) > 1)
    excused = np.where(is_steady, np.minimum(errors.values, half_step), excused)
    return replace(trial, excess=errors.values - excused, half_step=float(half_step.max()))


def _clipped_silence(trial: Trial, spec: Spec) -> str | None:
    """Returns a fault if the output clips digital silence.

    Silence lies too far down to be scored, but a classifier that was trained on padded clips depends on its value.
    """
    if trial.clipped is None or not trial.clipped.any():
        return None
    got, expected = spec.graph.as_matrix(trial.got), spec.graph.as_matrix(trial.expected)
    if not (wrong := trial.clipped & scoring.silent_frames(expected, spec)).any():
        return None
    return (
        f"the output clips digital silence to {got[wrong][0]:.3g} in place of {expected[wrong][0]:.3g}, in {trial.name}"
    )


def _groups(clips: Iterable[Clip], size: int) -> Iterator[list[Clip]]:
    """Yields batches of up to `size` clips of one length."""
    group: list[Clip] = []
    for clip in clips:
        if len(group) == size or (group and len(clip.samples) != len(group[0].samples)):
            yield group
            group = []
        group.append(clip)
    yield group
