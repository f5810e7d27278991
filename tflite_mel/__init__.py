"""Audio front ends as small, fast, verified .tflite files."""

from typing import TYPE_CHECKING

from tflite_mel.errors import MelError, MelWarning
from tflite_mel.lazy import lazy_names

if TYPE_CHECKING:
    from tflite_mel.audio.loader import load_audio
    from tflite_mel.converters import detect, evaluate
    from tflite_mel.presets import preset
    from tflite_mel.runtime.extractor import Extractor
    from tflite_mel.spec import Spec

__version__ = "0.1.0"
__all__ = ["Extractor", "MelError", "MelWarning", "Spec", "detect", "evaluate", "load_audio", "preset"]

if not TYPE_CHECKING:
    # Imported on first use, so that a device needs only NumPy and an interpreter.
    __getattr__ = lazy_names(
        __name__,
        {
            "Extractor": "runtime.extractor",
            "Spec": "spec",
            "detect": "converters",
            "evaluate": "converters",
            "load_audio": "audio.loader",
            "preset": "presets",
        },
    )
