"""A trained model that has been cut in two, whatever it was trained with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.spec import Spec


@dataclass(frozen=True)
class Split:
    """A front end's Spec and the network after it, which together give what `original` does."""

    spec: Spec
    #: The length of the clips that the network takes the features of. None if the features of any length fit it.
    samples: int | None
    #: A float32 .tflite of builtin ops. Its one input is one clip's features, in the Spec's layout after a batch of 1.
    network: bytes
    #: Runs the user's own object on one mono float32 clip, and gives its results in the order of the network's outputs.
    original: Callable[[np.ndarray], Sequence[np.ndarray]]
    #: The classes of the first output, if the model knows them.
    labels: list[str] | None = None
    #: Why int8 would ruin the network, as a sentence with no full stop. It then stays in float.
    stays_float: str | None = None
    #: For scores that jump as a feature passes a threshold, as a tree's do: the user's own estimator, as a function of
    #: one clip's features. The scores are then checked against this, on the front end's own features.
    on_features: Callable[[np.ndarray], Sequence[np.ndarray]] | None = None


def clip_length(fixed: int | None, sample_rate: int, seconds: float | None, samples: int | None) -> int:
    """Returns the length that a model's input has `fixed`, or else the one that the user gave."""
    given = max(1, round(seconds * sample_rate)) if seconds else samples
    if fixed and given not in (None, fixed):
        raise MelError(f"The model takes clips of {fixed} samples, not {given}. Leave out --seconds and --samples.")
    if not (length := fixed or given):
        raise MelError("The model takes clips of any length. Give the length that it is to hear, with --seconds.")
    return length
