"""How often a classifier that `join` has quantized picks the class that it picked in float."""

from collections.abc import Sequence

import numpy as np

from tflite_mel.errors import AccuracyError
from tflite_mel.runtime.model import Model

from .classifiers import Classifier
from .in_turn import InTurn

#: The share of all the windows that must agree, and that of each class which has so many windows.
_LEAST_OVERALL, _LEAST_OF_A_CLASS, _FEWEST_OF_A_CLASS = 0.9, 0.5, 10
#: A pick counts if the float classifier scored it within this share of the scores' range of its own.
_NEAR_TIE = 0.02


def checked_agreement(
    front: Model, stream: int | None, chain: Sequence[Classifier], audio: Sequence[np.ndarray], labels: Sequence[str]
) -> float:
    """Returns the share of the audio's windows on which the two agree. It raises an AccuracyError if that is poor."""
    floats, quantized = (_scores(front, stream, each, audio) for each in ([x.in_float or x for x in chain], chain))
    if floats.shape[1] == 1:
        # One score decides between two classes, at 0.5 if it is a probability and else at 0.
        middle = 0.5 if 0 <= floats.min() <= floats.max() <= 1 else 0.0
        floats, quantized = (np.hstack([np.full_like(x, middle), x]) for x in (floats, quantized))
        labels = ["no event", *(labels or ["the event"])]
    picks = floats.argmax(axis=1)
    behind = floats.max(axis=1) - np.take_along_axis(floats, quantized.argmax(axis=1)[:, None], 1)[:, 0]
    agrees = behind <= _NEAR_TIE * np.ptp(floats)
    if agrees.mean() < _LEAST_OVERALL:
        raise _poor_agreement(agrees.mean(), "all the")
    for index in np.flatnonzero(np.bincount(picks) >= _FEWEST_OF_A_CLASS).tolist():
        if (share := agrees[picks == index].mean()) < _LEAST_OF_A_CLASS:
            raise _poor_agreement(share, f"the {labels[index]!r}" if labels else f"class {index}'s")
    return float(agrees.mean())


def _poor_agreement(share: float, which: str) -> AccuracyError:
    return AccuracyError(
        f"In int8, the classifier agrees with its float form on only {share:.0%} of {which} windows of the "
        "calibration audio, so the model was not written. Leave out --calibration to keep it in float, or train it "
        "for int8, with normalised features and bounded activations such as ReLU6."
    )


def _scores(front: Model, stream: int | None, chain: Sequence[Classifier], audio: Sequence[np.ndarray]) -> np.ndarray:
    in_turn, info = InTurn(front, stream, chain), chain[-1].outputs[0]
    rows = [info.dequantize(row[0]) for clip in audio for row in in_turn.rows(clip)]
    return np.reshape(rows, (-1, (1, *info.shape)[-1]))
