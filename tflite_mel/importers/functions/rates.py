"""Resampling inside the user's function, which several libraries have."""

from fractions import Fraction
from typing import Any

from tflite_mel.importers.functions import linear_filters
from tflite_mel.importers.functions.refusals import Unknown
from tflite_mel.importers.functions.trace import current
from tflite_mel.importers.functions.traced import Traced
from tflite_mel.stages.resample import Resample


def is_left_to_the_loader(rate: float, target: float) -> bool:
    """Returns whether a resampling does nothing, or starts from a file's own rate, which differs from file to file."""
    trace = current()
    is_the_files = trace.has_loaded and not trace.names_its_rate and rate == trace.sample_rate
    return rate == target or is_the_files


def resampled(x: Traced, axis: int, up: float, down: float, **keys: Any) -> Traced:
    """Resamples in the ratio of `up` to `down`, by the keys of the `resample` stage."""
    if (ratio := (Fraction(float(up)) / Fraction(float(down))).limit_denominator(10**6)) == 1:
        return x.copy()
    if not linear_filters.is_samples(x, axis):
        raise Unknown("Resampling of anything but the samples of one clip")
    keys |= {"up": ratio.numerator, "down": ratio.denominator}
    return linear_filters.along_time(x, axis, lambda term: term.then(Resample, **keys))
