"""librosa's resampling and de-emphasis."""

from typing import Any, get_args

import numpy as np

from tflite_mel.importers.functions import linear_filters, loading, rates
from tflite_mel.importers.functions.hooks import Library, only
from tflite_mel.importers.functions.traced import Traced
from tflite_mel.stages.deemphasis import Deemphasis
from tflite_mel.stages.resample import SoxrMethod

library = Library()


@library.rule("librosa")
def resample(y: Traced, orig_sr: float, target_sr: float, res_type: str, scale: bool, axis: int) -> Any:
    """Traces `librosa.resample`. From a file's own rate, it is what a model's loader does."""
    if rates.is_left_to_the_loader(orig_sr, target_sr):
        return loading.resampled(y, orig_sr, target_sr)
    only("res_type", res_type, *get_args(SoxrMethod), "polyphase")
    result = rates.resampled(y, axis, target_sr, orig_sr, method=res_type)
    return result * (orig_sr / target_sr) ** 0.5 if scale else result


@library.rule("librosa.effects")
def deemphasis(y: Traced, coef: float, zi: Any) -> Traced:
    """Traces librosa's de-emphasis, which by default undoes the start that its pre-emphasis extrapolates."""
    only("zi", zi if zi is None or np.any(zi) else 0, None, 0)
    start = "extrapolated" if zi is None else "zero"
    return linear_filters.along_time(y, -1, lambda term: term.then(Deemphasis, coefficient=coef, start=start))
