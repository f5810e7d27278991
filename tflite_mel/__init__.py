"""Audio front ends as small, fast, verified .tflite files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tflite_mel.errors import MelError, MelWarning

if TYPE_CHECKING:
    from tflite_mel.audio import load_audio
    from tflite_mel.presets import preset
    from tflite_mel.runtime.extractor import Extractor
    from tflite_mel.spec import Spec

__version__ = "0.1.0"
__all__ = ["Extractor", "MelError", "MelWarning", "Spec", "load_audio", "preset"]

# Imported on first use, so that a device needs only NumPy and an interpreter.
_MODULES = {"Extractor": "runtime.extractor", "Spec": "spec", "load_audio": "audio", "preset": "presets"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
