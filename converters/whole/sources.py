"""Tells a whole trained model from a front end, and has it cut in two by the code that knows its framework."""

import os
import sys
from pathlib import Path
from typing import Any

from tflite_mel.errors import MelError, require
from tflite_mel.spec import Spec

from .split import Split

#: Such a file is a pickle, holds no code for its layers, or cannot be loaded safely.
_NEED_CODE = (".ckpt", ".h5", ".hdf5", ".joblib", ".pickle", ".pkl", ".pt", ".pth", ".safetensors")


def split_of(
    source: Any, sample_rate: int | None, *, seconds: float | None = None, samples: int | None = None
) -> Split | Spec | None:
    """Returns the two parts of a whole trained model, or the Spec of a Keras model that is only a front end.

    It returns None for any other source of a front end.
    """
    if isinstance(source, Split):
        return source
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in _NEED_CODE:
        raise MelError(
            f"tflite-mel does not load {Path(source).suffix} files, since that can run code. Load {Path(source).name} "
            "in a Python file of your own, and name the model or the function there as model.py:NAME."
        )
    if isinstance(source, getattr(sys.modules.get("sklearn.base"), "BaseEstimator", ())) and not callable(source):
        raise MelError(
            f"This {type(source).__name__} does not say how its features are made. Name a function that computes them "
            "from audio and ends in it, as in `return model.predict_proba([features(audio)])[0]`."
        )
    if not (is_keras := _is_keras(source)) and not callable(source):
        return None
    if sample_rate is not None and (isinstance(sample_rate, bool) or sample_rate not in range(1, 1_000_001)):
        if not is_keras:
            # Tracing a function has its own error.
            return None
        raise MelError(f"--sample-rate must be a whole number of Hz, from 1 to 1,000,000, not {sample_rate!r}.")
    if is_keras:
        require("tensorflow", extra="convert", purpose="Converting a Keras model or a SavedModel")
        from .keras_model import split_keras

        return split_keras(source, sample_rate, seconds, samples)
    if (torch := sys.modules.get("torch")) and isinstance(source, torch.nn.Module):
        from .pytorch import split_module

        return split_module(source, sample_rate, samples, seconds)
    from .estimators.function import split_function

    return split_function(source, sample_rate, samples, seconds)


def _is_keras(source: Any) -> bool:
    """Returns whether it is a Keras model or a SavedModel, as an object or as a path."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() == ".keras" or Path(source, "saved_model.pb").is_file()
    kinds = tuple(library.Model for library in map(sys.modules.get, ("keras", "tf_keras")) if library)
    return isinstance(source, kinds) or bool(sys.modules.get("tensorflow") and hasattr(source, "signatures"))
