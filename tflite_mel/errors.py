"""What can go wrong, and helpers for saying so."""

import difflib
import importlib
import warnings
from collections.abc import Iterable
from types import ModuleType


class MelError(Exception):
    """The base of every error that a user can cause."""


class AccuracyError(MelError):
    """The input was fine, but the model fails its accuracy check."""


class MelWarning(UserWarning):
    """The result is usable, but may not be what was meant."""


class ClippedFeatures(MelWarning):
    """Some features lie outside the range of the model's integer output."""


def warn(message: str, category: type[MelWarning] = MelWarning) -> None:
    """Issues a MelWarning."""
    warnings.warn(message, category, stacklevel=3)


def suggest(word: str, choices: Iterable[str]) -> str:
    """Returns a sentence that offers the choice nearest to `word`, or all of them if none is near."""
    choices = list(choices)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"The choices are {', '.join(choices)}."


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Imports an optional dependency, or says how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        install = f'pip install ".[{extra}]"' if extra else "pip install ."
        raise MelError(f"{purpose} needs {error.name}. In the tflite-mel checkout, run: {install}") from None
