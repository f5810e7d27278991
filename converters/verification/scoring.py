"""How far features are from the reference's. docs/accuracy.md defines the measures."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tflite_mel.ir.scale import Scale
from tflite_mel.reference.arrays import Arrays
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime.model import Options
from tflite_mel.spec import Spec
from tflite_mel.stages.decibels import Decibels
from tflite_mel.stages.log import Log
from tflite_mel.stages.microfrontend import Microfrontend

Unit = Literal["dB", "%"]
#: What a few steps in float32 leave, as a share of the largest value.
_ROUNDING = 4 * 2.0**-23
#: What an integer logarithm leaves, as a multiple of that. It is a thousandth of the value, under a limit of 1%.
INTEGER_ROUNDING = 2.0**-10 / 10 / _ROUNDING


def unit_of(spec: Spec, options: Options | None = None) -> Unit:
    """dB for a linear or log-scale spectrum. Other features are scored in percent of the reference's range.

    So is a linear spectrum in an integer output, whose equal steps cannot hold a limit in dB.
    """
    scale, is_integer = spec.graph.output.scale, options and options.output_type != "float32"
    return "dB" if scale and (scale.is_logarithmic or not is_integer) else "%"


def shrinks_with_the_sound(spec: Spec) -> bool:
    """Whether quiet sound gives features of a small range, as it does where no stage takes a logarithm."""
    stages = spec.stages_by_key.values()
    return not any(isinstance(x, Log | Decibels) or (isinstance(x, Microfrontend) and x.log) for x in stages)


def decibels(matrix: np.ndarray, spec: Spec) -> np.ndarray:
    """The strength that each value stands for, up to a constant. The Spec's unit must be dB."""
    assert spec.graph.output.scale
    return spec.graph.output.scale.decibels(matrix)


def decibels_per_unit(spec: Spec) -> np.ndarray:
    """The decibels that a difference of 1 stands for, in each band of features on a log scale."""
    zeros = np.zeros((1, spec.graph.output.node.shape[-1]))
    return abs(decibels(zeros + 1, spec) - decibels(zeros, spec))


def silent_frames(matrix: np.ndarray, spec: Spec) -> np.ndarray:
    """Marks the frames that lie flat on a floor, as those of digital silence and of padding do: [frames, 1]."""
    levels = decibels(matrix, spec)
    return (np.ptp(levels, axis=1, keepdims=True) < 1e-6) & (matrix.shape[1] > 1)


def amplitude_errors(got: np.ndarray, expected: np.ndarray, spec: Spec) -> np.ndarray:
    """In dB, for every value of two matrices. More than 80 dB down, an error counts by its amplitude.

    That excuses float32's noise there, but not another floor. Frames of digital silence hold no noise.
    """
    is_silent = np.ptp(expected, axis=1, keepdims=True) == 0
    got, expected = decibels(got, spec), decibels(expected, spec)
    beyond = np.maximum(expected.max() - np.maximum(got, expected) - 80, 0)
    return abs(got - expected) * np.where(is_silent, 1, 10 ** (-beyond / 20))


@dataclass(frozen=True)
class Errors:
    """One clip's errors, as [frames, bands]."""

    values: np.ndarray
    #: Which values the tolerances apply to.
    scored: np.ndarray
    #: How far each of the reference's values is under its strongest, in dB. None if the unit is percent.
    depth: np.ndarray | None
    #: In its place, where each lies between the reference's lowest and highest, from 0 to 1.
    share_of_range: np.ndarray | None = None
    #: And the error that a difference of 1 makes.
    per_unit: np.ndarray | float = 0.0


def compare(
    got: np.ndarray,
    expected: np.ndarray,
    spec: Spec,
    *,
    clip: np.ndarray,
    within_db: float,
    unit: Unit = "dB",
    rounding: float = 1.0,
) -> Errors:
    """Of two clips' features in the Spec's layout. Features that have no scale are in percent whatever the unit.

    A stage that divides by something small magnifies `rounding` times float32's rounding, which is allowed for.
    """
    graph = spec.graph
    got, expected = graph.as_matrix(got), graph.as_matrix(expected)
    if not graph.output.scale or unit == "%":
        return errors_in_percent(got, expected, rounding * _magnified_size(clip, spec, expected.shape[1]))
    # Frames that a stage added may hold any value, so they do not set the peak.
    from_audio = None if graph.has_patches else graph.steps_from_audio(len(clip))
    return errors_in_db(got, expected, graph.output.scale, within_db, from_audio)


def errors_in_db(
    got: np.ndarray, expected: np.ndarray, scale: Scale, within_db: float, frames_for_peak: int | None = None
) -> Errors:
    """Of two matrices on this scale."""
    got, expected = scale.decibels(got), scale.decibels(expected)
    strongest = expected[:frames_for_peak].max()
    # A value that should be far down, but that the model lifts well into the scored range, is no rounding error.
    is_scored = (strongest - expected <= within_db) | (strongest - got <= within_db / 2)
    return Errors(abs(got - expected), is_scored, strongest - expected)


def errors_in_percent(got: np.ndarray, expected: np.ndarray, magnified_size: np.ndarray | float = 0.0) -> Errors:
    """Of two matrices. Rounding error is no range, so the range counts as at least a thousand times float32's."""
    largest = abs(expected).max()
    # Features that are the same everywhere are scored against their own size.
    spread = np.ptp(expected) if np.ptp(expected) > 1e-9 * max(largest, 1) else max(largest, 1)
    least = 1000 * _ROUNDING * np.maximum(largest, magnified_size)
    per_unit, scored = 100 / np.maximum(spread, least), np.ones(got.shape, bool)
    return Errors(abs(got - expected) * per_unit, scored, None, (expected - expected.min()) / spread, per_unit)


def _magnified_size(clip: np.ndarray, spec: Spec, bands: int) -> np.ndarray | float:
    """For each band, the size whose rounding it carries, where a stage divides by the clip's own deviation."""
    if not any(stage.magnifies_rounding for stage in spec.stages_by_key.values()):
        return 0.0
    reference_features(clip, spec, xp := Arrays())
    sizes = np.ravel(xp.notes.get("magnified_size", 0.0))
    return sizes if len(sizes) == bands else float(sizes.max())
