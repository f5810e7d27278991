"""A trained model that has been cut in two, whatever it was trained with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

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
